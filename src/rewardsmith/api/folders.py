"""A run folder belongs to one command at a time, and to one set of settings for good."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import FORMAT, digest, read_bytes, read_json, write_atomic
from rewardsmith.core.links import refuse_links_out
from rewardsmith.rewards.storage import Reward
from rewardsmith.training.external import OUT

IDENTITY = "run.json"
RESULTS = ("summary.json", "report.html", "reward.json", "reward.py")
WORK = ("arms", "race", "checks", "searches", "proxy", "replies", "data", "rewards", ".unfinished")


@contextmanager
def locked(out: str | Path) -> Iterator[Path]:
    """The folder `out`, which no other command can have meanwhile."""
    folder = Path(out).absolute()
    lock = filelock.FileLock(folder / ".lock", blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout as error:
        raise RewardsmithError(f"another command is using {out}; wait for it, or choose another folder") from error
    except OSError as error:
        raise RewardsmithError(f"cannot write to {out}: {error.strerror}") from error
    try:
        yield folder
    finally:
        lock.release()


@contextmanager
def claim(out: str | Path, identity: dict[str, Any]) -> Iterator[Path]:
    """The folder `out`, locked. If it holds a run already, that must have had the same `identity`."""
    with locked(out) as folder:
        content = json.dumps({"format": FORMAT, **identity}, indent=2)
        refuse_links_out(folder, (*RESULTS, *WORK), unread={OUT})
        _refuse_other_run(folder, json.loads(content))
        write_atomic(folder / IDENTITY, content)
        yield folder


def write_reward(path: Path, reward: Reward, say: Callable[[str], None]) -> None:
    """Someone may have edited the file since an earlier run wrote it, so other content is kept beside it."""
    content = reward.text().encode()
    if path.exists() and (earlier := read_bytes(path)) != content:
        write_atomic(kept := path.with_stem(f"earlier-{digest(earlier)}"), earlier)
        say(f"{path} held another reward, which is now in {kept.name}")
    write_atomic(path, content)


def _refuse_other_run(folder: Path, identity: dict[str, Any]) -> None:
    path = folder / IDENTITY
    if not path.exists():
        if taken := [name for name in RESULTS if (folder / name).exists()]:
            raise RewardsmithError(f"{folder} is no run folder, and its {taken[0]} would be lost; choose another --out")
        return
    stored = read_json(path, "choose another --out")
    # A run that failed before it did any work leaves nothing that other settings could clash with.
    if not any(next(folder.glob(pattern), None) for pattern in (*RESULTS, "**/*.safetensors", "*/**/*.json")):
        return
    for name, value in identity.items():
        if name in stored and stored[name] != value:
            raise RewardsmithError(
                f"{folder} holds a run whose {name} is {stored[name]!r:.300}, not {value!r:.300}. "
                "Give the same settings to resume it, or choose another --out"
            )
