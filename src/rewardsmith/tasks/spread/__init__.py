"""`spread`: agents cover as many landmarks as there are agents."""

import numpy as np
from gymnasium import spaces

from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.core.validation import validate
from rewardsmith.rewards.signals import Vocabulary
from rewardsmith.tasks.spread import quantities
from rewardsmith.tasks.spread.simulator import Spread
from rewardsmith.tasks.task import Task

DEFAULTS = {
    "steps": 2_000_000,
    "envs": 64,
    "rollout_steps": 25,
    "epochs": 1,
    "minibatches": 8,
    "learning_rate": 5e-3,
    "gamma": 0.9,
    "gae_lambda": 0.8,
    "entropy": 0.005,
    "half_precision": True,
    "eval_episodes": 128,
    "final_episodes": 2048,
}


def build(spec: TaskSpec) -> Task:
    """The task, with the settings in `spec.kwargs`."""
    spread = validate(Spread, spec.kwargs, "spread's settings")
    events = quantities.events(spread)
    return Task(
        spec=TaskSpec(env=spec.env, kwargs=spread.model_dump(mode="json")),
        description=(
            f"{spread.agents} agents move around an arena with {spread.agents} landmarks, for "
            f"{spread.episode_length} steps. An agent covers a landmark by standing on it. "
            "The task pays 1 for each step on which all landmarks are covered, and otherwise nothing."
        ),
        engine=spread,
        observation_space=spaces.Box(-np.inf, np.inf, (6 * spread.agents,), np.float32),
        action_space=spaces.Discrete(5),
        agents=spread.agents,
        episode_length=spread.episode_length,
        vocabulary=Vocabulary(spread.model_dump_json(), quantities.signals(spread), events),
        measures=quantities.measures(events),
        defaults=DEFAULTS,
    )
