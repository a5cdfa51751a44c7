"""What the tasks in which an arm moves an object share."""

from collections.abc import Mapping

from rewardsmith.core.transition import Tree
from rewardsmith.rewards.signals import Quantity, Scope
from rewardsmith.tasks.robots.robot import SUCCESS, Body, Robot, mean_of
from rewardsmith.tasks.task import Measure

NEAR = 0.1  # the distance in m at which closeness is one half


def judged(description: str) -> Quantity:
    """The simulator's own flag of success."""
    return Quantity(description, lambda at: at["info"][SUCCESS].value > 0, info_keys=frozenset({SUCCESS}))


def manipulation(
    description: str,
    body: Body,
    signals: Mapping[str, Quantity],
    stages: tuple[str, ...],
    episode_length: int,
    steps: int,
) -> Robot:
    """A task that is scored on success. `stages` name the distances to close, in order; later ones count for more."""

    def progress(at: Scope) -> Tree:
        parts = [*(NEAR / (NEAR + at[name]) for name in stages), at["task_reward"]]
        weights = [*range(1, len(stages) + 1), 1]
        return sum(weight * part for weight, part in zip(weights, parts, strict=True)) / sum(weights)

    return Robot(
        description=description,
        body=body,
        signals=signals,
        score=Measure(Quantity("success", lambda at: at["task_reward"], of_state=False), "any"),
        progress=mean_of("how near the hand is to the object, and the object to its goal", progress),
        episode_length=episode_length,
        steps=steps,
    )
