"""What runs on a cluster's node. As in `workers`, JAX is not imported at the top."""

import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from rewardsmith.core.errors import RewardsmithError, TaskError, require
from rewardsmith.core.files import write_atomic
from rewardsmith.training import workers

RUN, INIT = "run", "init"


def visit(parcel: bytes, files: dict[str, bytes]) -> tuple[Any, dict[str, bytes]] | RewardsmithError:
    """Call the function in `parcel` on its job, in a scratch folder that holds `files` under `RUN` and `INIT`.

    Gives its result and the files in the job's folder. An error is returned, since Ray would add a traceback to it.
    """
    # Ray puts the driver's folder first. A node may have older code at that path, which must not hide what was sent.
    sent = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    sys.path.sort(key=lambda entry: entry not in sent)
    os.environ.update(workers.compilation_cache())
    workers.configure_jax()
    try:
        function, job = require("ray.cloudpickle", "ray").loads(parcel)
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            for path, content in files.items():
                write_atomic(scratch / path, content)
            result = function(replace(job, folder=scratch / RUN, init=job.init and scratch / INIT))
            return result, {path.name: path.read_bytes() for path in scratch.glob(f"{RUN}/*")}
    except ImportError as error:
        return TaskError(f"a node of the cluster lacks a package ({error}); install the same ones on every node")
    except RewardsmithError as error:
        return error
