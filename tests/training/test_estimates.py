import jax
import numpy as np

from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.tasks import registry
from rewardsmith.training.fused import FusedTrainer
from rewardsmith.training.jobs import bind
from rewardsmith.training.settings import Settings


def test_a_rollouts_estimates_are_the_networks_on_the_true_observations():
    task = registry.build(TaskSpec(env="spread", kwargs={"episode_length": 4}))
    trainer = FusedTrainer(task, Settings(envs=3, rollout_steps=10, hidden=(8,)))
    policy = trainer.new_policy(0)
    state = trainer.start(policy, bind(None, task, 0.9), 0)
    # The environments are cut off at different times, and not equally often.
    state = state._replace(envs=state.envs._replace(step=np.array([0, 2, 3], np.int32)))
    transition, _, _, estimates = jax.jit(trainer.roll)(state)[1]
    assert set(transition.truncated.sum(0).tolist()) == {2, 3}

    before, after = (policy.weights(view.obs) for view in (transition.before, transition.after))
    for kept, expected in zip(estimates, (*before, after[1]), strict=True):
        np.testing.assert_allclose(kept, expected, atol=1e-5)
