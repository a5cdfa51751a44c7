"""`rewardsmith export`."""

from pathlib import Path

from rewardsmith.api.wrapping import terms_for
from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import read_bytes, write_atomic
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.rewards.storage import Reward
from rewardsmith.wrappers.export import is_unedited, render


def export(reward: str | Path | Reward, out: str | Path, *, task: TaskSpec | str | Path | None = None) -> Path:
    """Write a program or a patch as the Python file `out`, whose `Rewarded(env, gamma=...)` pays what `wrap` pays.

    `task` is as in `wrap`. The only file that is ever replaced is an export that nobody has edited.
    """
    path = Path(out)
    if path.suffix != ".py":
        raise RewardsmithError(f"the exported file is a Python module, so its name must end in .py, unlike {path}")
    if path.exists() and (content := read_bytes(path)) and not is_unedited(content):
        raise RewardsmithError(f"{path} exists, and is not an unedited export. Choose another name, or move it away")
    # The discount is given to the exported wrapper, and takes no part in the file.
    write_atomic(path, render(terms_for(reward, task, gamma=1.0)))
    return path
