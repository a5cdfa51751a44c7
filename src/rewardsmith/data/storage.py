"""Opening a Minari data set, which may be damaged or someone else's. Nothing that it names is imported."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from rewardsmith.core.errors import RewardsmithError, require
from rewardsmith.core.files import FORMAT, check_format, read_bytes
from rewardsmith.core.links import refuse_links_out
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.core.validation import validate
from rewardsmith.tasks.teams import Group

STORAGE = "data"
"""The folder within a data set's folder that holds Minari's files."""


class Storage(NamedTuple):
    """Minari's reader, and what `collect` recorded beside the episodes. `task` is None for anyone else's data."""

    minari: Any
    task: TaskSpec | None = None
    groups: tuple[Group, ...] = ()


def minari_storage() -> Any:
    """Minari's class for a data set on disk."""
    require("h5py", "data")
    return require("minari.dataset.minari_storage", "data").MinariStorage


def own_metadata(task: TaskSpec, groups: Sequence[Group]) -> dict[str, Any]:
    """What `opened` makes a `Storage` of. A group's observations are the entry of its name in the data's."""
    serialize = require("minari.serialization", "data").serialize_space
    described = [
        {
            "name": group.name,
            "agents": {index: str(name) for index, name in group.agents.items()},
            "action_space": serialize(group.action_space),
        }
        for group in groups
    ]
    return {"rewardsmith": {"format": FORMAT, "task": task.record()} | ({"groups": described} if groups else {})}


@contextmanager
def opened(path: Path) -> Iterator[Storage]:
    """The data set in the folder `path`. Whatever Minari or HDF5 raises within the block becomes one message."""
    opener, file = minari_storage(), path / STORAGE / "metadata.json"
    if not file.is_file():
        raise RewardsmithError(
            f"{path} holds no data set. Make one with `rewardsmith collect`, or run it again if it was stopped"
        )
    refuse_links_out(path, [STORAGE])
    try:
        metadata = dict(json.loads(read_bytes(file)))
        if own := dict(metadata.get("rewardsmith", {})):
            check_format(own.get("format"), file)
        # Without the spaces, Minari would import and build the environment that the file names.
        if not {"observation_space", "action_space"} <= metadata.keys() or metadata.get("data_format") != "hdf5":
            raise ValueError("its metadata.json must give both spaces, and the data format hdf5")
        storage = opener.read(file.parent)
        if not storage.total_episodes:
            raise ValueError("it has no episodes")
        groups = tuple(_group(storage.observation_space, **one) for one in own.get("groups", ()))
        yield Storage(storage, validate(TaskSpec, own.get("task"), file) if own else None, groups)
    except (AssertionError, AttributeError, LookupError, OSError, RuntimeError, TypeError, ValueError) as error:
        raise RewardsmithError(f"the data set in {path} is damaged or unsupported: {error!s:.300}") from error


def _group(observation_space: Any, name: str, agents: dict[str, str], action_space: str) -> Group:
    actions = require("minari.serialization", "data").deserialize_space(action_space)
    return Group(name, {int(index): agent for index, agent in agents.items()}, observation_space[name], actions)
