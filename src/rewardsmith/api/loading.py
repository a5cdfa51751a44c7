"""From a reward's path or packaged name to the reward."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from rewardsmith.core.errors import RewardError, unknown
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.rewards.models import Model
from rewardsmith.rewards.patch import Patch
from rewardsmith.rewards.programs import Program
from rewardsmith.rewards.storage import Reward, read_reward
from rewardsmith.tasks import packaged, registry
from rewardsmith.wrappers.batched import BatchedReward
from rewardsmith.wrappers.terms import Terms, checked_settings


class Loaded:
    """What `load` adds to a reward. It takes tasks and wrappers, which the forms of reward know nothing of."""

    def batched(
        self: Any,
        *,
        gamma: float | None = None,
        task: TaskSpec | str | Path | None = None,
        scale: float = 1.0,
        bootstraps: bool = True,
    ) -> BatchedReward:
        """The reward on batches of JAX arrays or torch tensors. The arguments are `wrap`'s, but `task` is not built."""
        spec = self.task if task is None else task if isinstance(task, TaskSpec) else registry.read_spec(task)
        return BatchedReward(Terms(self, spec, *checked_settings(self, gamma, scale, bootstraps)))


class LoadedPatch(Loaded, Patch):
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Patch) and _content(self) == _content(other)

    __hash__ = Patch.__hash__


class LoadedProgram(Loaded, Program):
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and _content(self) == _content(other)

    __hash__ = Program.__hash__


class LoadedModel(Loaded, Model):
    pass


_LOADED = {Patch: LoadedPatch, Program: LoadedProgram, Model: LoadedModel}


def load(reward: str | Path | Reward) -> LoadedPatch | LoadedProgram | LoadedModel:
    """A reward from its file, its folder, the folder of a run, or its packaged name. No code in it is run."""
    found: Any = _read(reward) if isinstance(reward, str | Path) else reward
    return _LOADED[type(found)](**_content(found)) if type(found) in _LOADED else found


def _content(reward: Reward) -> dict[str, Any]:
    return {field.name: getattr(reward, field.name) for field in fields(reward)}


def _read(reward: str | Path) -> Reward:
    path, shipped = Path(reward), packaged.rewards()
    if not path.exists() and str(reward) in shipped:
        path = shipped[str(reward)]
    if not path.exists() and not path.suffix:
        raise RewardError(f"there is no such file, and it is an {unknown('packaged reward', reward, shipped)}")
    return read_reward(next((file for file in (path / "reward.json", path / "reward.py") if file.is_file()), path))
