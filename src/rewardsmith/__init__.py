"""A language model designs rewards for reinforcement learning, and training shows whether they work."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rewardsmith.api.checking import check as check
    from rewardsmith.api.collecting import collect as collect
    from rewardsmith.api.designing import design as design
    from rewardsmith.api.designing import estimate as estimate
    from rewardsmith.api.experiments import list_experiments as list_experiments
    from rewardsmith.api.exporting import export as export
    from rewardsmith.api.extracting import extract as extract
    from rewardsmith.api.labeling import label as label
    from rewardsmith.api.listing import describe_task as describe_task
    from rewardsmith.api.listing import list_tasks as list_tasks
    from rewardsmith.api.listing import starter_toml as starter_toml
    from rewardsmith.api.loading import load as load
    from rewardsmith.api.publishing import report as report
    from rewardsmith.api.reproducing import reproduce as reproduce
    from rewardsmith.api.training import train as train
    from rewardsmith.api.wrapping import wrap as wrap
    from rewardsmith.core.errors import RewardsmithError as RewardsmithError
    from rewardsmith.rewards.patch import Patch as Patch
    from rewardsmith.rewards.program import compile_program as compile_program
    from rewardsmith.rewards.programs import Program as Program

# Each name is imported on first use, so that `--help` does not wait for JAX.
_HOMES = {
    "Patch": "rewards.patch",
    "Program": "rewards.programs",
    "RewardsmithError": "core.errors",
    "check": "api.checking",
    "collect": "api.collecting",
    "compile_program": "rewards.program",
    "describe_task": "api.listing",
    "design": "api.designing",
    "estimate": "api.designing",
    "export": "api.exporting",
    "extract": "api.extracting",
    "label": "api.labeling",
    "list_experiments": "api.experiments",
    "list_tasks": "api.listing",
    "load": "api.loading",
    "report": "api.publishing",
    "reproduce": "api.reproducing",
    "starter_toml": "api.listing",
    "train": "api.training",
    "wrap": "api.wrapping",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
