"""The ceiling of any learner on minigrid itself: random actions, and no network."""

import numpy as np

from peers.plans import Plan
from rewardsmith.tasks.babyai import make_minigrid


def prepare(plan: Plan):
    env = make_minigrid(plan.task)

    def play(seed: int) -> None:
        env.reset(seed=seed)
        for action in np.random.default_rng(seed).integers(
            env.action_space.n, size=plan.updates * plan.setup.settings.batch
        ):
            if any(env.step(action)[2:4]):
                env.reset()

    return lambda: [play(seed) for seed in plan.seeds]
