"""Our trainer, called as a worker of `rewardsmith train` calls it, but with no evaluation and no files."""

import numpy as np

from peers.plans import Outcome, Plan
from rewardsmith.training.jobs import bind, trainer_for
from rewardsmith.training.trainer import Run


def prepare(plan: Plan):
    task, settings = plan.setup.task, plan.setup.settings
    trainer, function = trainer_for(task, settings), bind(plan.load_reward(), task, settings.gamma)

    def train(seed: int, points: int, every: int) -> Outcome:
        state, policies = trainer.start(trainer.new_policy(seed), function, seed), []
        for point in range(points):
            run = Run(state, function, np.int32(plan.schedule), np.float32(0))
            [(state, _)] = trainer.advance([run], every, point == 0)
            policies.append(state.learner.policy)
        return Outcome(policies)

    train(0, 1, 0)  # the number of updates is data, so making none compiles everything
    return lambda: [train(seed, plan.updates // plan.every, plan.every) for seed in plan.seeds]
