"""A folder from someone else may hold links, through which a command would read or overwrite the user's own files."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from rewardsmith.core.errors import RewardsmithError


def refuse_links_out(folder: Path, names: Iterable[str], unread: Collection[str] = ()) -> None:
    """Refuse a link that leaves `folder`, at or below any of `names`. What lies in folders called `unread` is free."""
    root, waiting = os.path.realpath(folder), [folder / name for name in names]
    while waiting:
        path = waiting.pop()
        if os.path.islink(path):
            if not Path(os.path.realpath(path)).is_relative_to(root):
                raise RewardsmithError(f"{path} is a link that leads out of {folder}; delete it, or put a copy there")
        elif path.name not in unread and os.path.isdir(path) and os.access(path, os.R_OK):
            waiting += path.iterdir()
