"""`rewardsmith train`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rewardsmith.api import arms
from rewardsmith.api.configuring import Setup, TaskName, configure
from rewardsmith.api.folders import claim
from rewardsmith.api.loading import load
from rewardsmith.api.publishing import publish
from rewardsmith.core.errors import RewardError, RewardsmithError
from rewardsmith.reporting.summary import UNSHAPED, Summary
from rewardsmith.rewards.storage import Reward
from rewardsmith.tasks import packaged
from rewardsmith.training.bonuses import catalogue
from rewardsmith.training.runner import Runner

RewardName = str | Path | Reward


def train(
    task: TaskName,
    rewards: RewardName | Sequence[RewardName] = UNSHAPED,
    *,
    out: str | Path,
    seeds: int | None = None,
    steps: int | None = None,
    algo: str | None = None,
    init: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    trainer: str | None = None,
    ray: str | None = None,
    data: str | Path | None = None,
    quiet: bool = False,
) -> Summary:
    """Train an arm for each of `rewards`, and write the run folder `out`.

    "none" is the unshaped task. "rnd", "noveld", "lang-nd" and "l-noveld" add that exploration bonus to it.
    `trainer` is a command that replaces our learner, and `data` then stands in for the environment.
    `ray` is the address of a cluster to train on.
    """
    if data is not None and trainer is None:
        raise RewardsmithError(
            "our learner trains on the environment itself, so --data has no effect without --trainer"
        )
    setup = configure(task, settings, seeds=seeds, steps=steps, algo=algo, trainer=trainer, ray=ray, data=data)
    policies = arms.find_policies(init, setup)
    given = rewards if isinstance(rewards, Sequence) and not isinstance(rewards, str) else [rewards]
    plans = [plan(reward, setup, policies, place) for place, reward in enumerate(given or [UNSHAPED], 1)]
    identity = {"command": "train", **setup.record(), "init": arms.policies_digest(policies)}
    with claim(out, identity) as folder, Runner(setup.resources, arms.console(quiet)) as runner:
        trained, records = arms.train_arms(plans, setup, runner, folder)
        return publish(arms.summarize("train", setup, trained, records), folder)


def plan(reward: RewardName, setup: Setup, init: tuple[Path, ...], place: int = 1) -> arms.Plan:
    """The arm for one `--reward`, named as it was typed."""
    settings = setup.settings.model_copy(update={"bonus": reward} if reward in catalogue.NAMES else {})
    if not setup.external:
        # Here, a task that doesn't fit is refused before any arm trains, and workers find the phrases embedded.
        catalogue.build(setup.task, settings)
    elif reward in catalogue.NAMES:
        raise RewardsmithError(f"the bonus {reward} is part of our learner, and cannot go with --trainer")
    if reward in (UNSHAPED, *catalogue.NAMES):
        return arms.Plan(str(reward), None, settings, init)
    if isinstance(reward, str) and reward in setup.task.rewards:
        return arms.Plan(reward, setup.task.rewards[reward], setup.settings, init)
    given = _variant(reward, setup) if isinstance(reward, str) else reward
    loaded, source = load(given), str(given) if isinstance(given, str | Path) else ""
    name = str(reward) if source else f"reward {place}"
    try:
        setup.admit(loaded)
    except RewardError as error:
        raise RewardError(f"{name}: {error}") from error
    return arms.Plan(name, loaded, setup.settings, init, source)


def _variant(name: str, setup: Setup) -> str:
    """A packaged network reads one form of observation. `NAME-FORM` stands in for `NAME` where it fits the task."""
    shipped = packaged.rewards()
    variants = [
        other for other in shipped if other.startswith(f"{name}-") and name in shipped and not Path(name).exists()
    ]
    return next(
        (other for other in variants if (made := load(other).task) and made.spaces == setup.task.spec.spaces), name
    )
