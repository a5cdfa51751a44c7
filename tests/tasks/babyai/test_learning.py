import equinox as eqx
import jax
import numpy as np
import pytest

from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.rewards.interface import Payment, RewardFunction
from rewardsmith.tasks import registry
from rewardsmith.training.experience import Rollout
from rewardsmith.training.fused import FusedTrainer
from rewardsmith.training.jobs import Job, train
from rewardsmith.training.settings import Settings
from rewardsmith.training.trainer import Run

TASK = registry.build(TaskSpec(env="babyai/goto-green-box-20"))


def settings(**changes):
    return Settings(**{key: value for key, value in TASK.defaults.items() if key != "steps"} | changes)


def test_the_defaults_learn(tmp_path):
    job = Job(TASK, settings(curve_points=1, eval_episodes=64, final_episodes=64), None, 100, 250_000, tmp_path)
    assert train([job], lambda steps: None) == [None]
    before, after = job.stored().measures["score"]
    assert before < 0.3 < 0.6 < after


def test_the_papers_network():
    weights = FusedTrainer(TASK, settings(**TASK.presets["paper"])).new_policy(0).weights
    assert [kernel.shape for kernel in weights.trunk.kernels] == [(3, 3, 3, 32), (3, 3, 32, 64), (3, 3, 64, 64)]
    dense = weights.trunk.dense.weights + weights.actor.weights + weights.critic.weights
    assert [layer.shape for layer in dense] == [(7 * 7 * 64, 512), (512, 7), (512, 1)]


class Constant(RewardFunction):
    whole: bool = eqx.field(static=True)
    replaces = property(lambda self: self.whole)

    def step(self, state, transition):
        return state, Payment(np.float32(0.5), {}, {})


@pytest.mark.parametrize(("replaces", "expected"), [(False, 10 * 2.5), (True, 10 * 0.5)])
def test_reward_scale_multiplies_the_summed_reward(replaces, expected):
    trainer = FusedTrainer(TASK, settings(envs=2, rollout_steps=4, reward_scale=10))
    state = jax.tree.map(zeros, jax.eval_shape(lambda: trainer._first_state(trainer.new_policy(0), Constant(False), 0)))
    shapes = jax.eval_shape(lambda: trainer._from_reset(state.learner.policy, 2, 4, False)[0])
    transition, choice, active, _ = jax.tree.map(zeros, shapes)
    rollout = Rollout(transition._replace(task_reward=transition.task_reward + 2), choice, ~active)
    log = jax.jit(trainer.learn)(Run(state, Constant(replaces), 1), rollout)[1]
    assert log.learner["reward"] == expected


def zeros(like):
    return np.zeros(like.shape, like.dtype)
