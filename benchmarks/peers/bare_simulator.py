"""The ceiling: our simulator with random actions, its observations and its resets, and no network."""

import jax

from peers.plans import Plan, compile_over_seeds
from peers.pooled import Pooled


def prepare(plan: Plan):
    task, settings = plan.setup.task, plan.setup.settings
    shape = settings.rollout_steps, settings.envs

    def play(key):
        env = Pooled(plan, key)

        def step(states, drawn):
            states, rewards, ended, _ = jax.vmap(env.advance)(drawn[0], states, drawn[1])
            return states, (jax.vmap(env.simulator.view)(states).obs, rewards, ended)

        def rollout(update, carry):
            bits = jax.random.bits(jax.random.fold_in(key, update), (*shape, 1 + task.agents))
            return jax.lax.scan(step, carry[0], (bits[..., :1], (bits[..., 1:] % int(task.action_space.n)).astype(int)))

        states = jax.vmap(env.first)(jax.random.split(key, settings.envs))
        # The rollout is carried along, or else XLA would not compute the observations.
        empty = jax.tree.map(jax.numpy.zeros_like, jax.eval_shape(rollout, 0, (states, None))[1])
        return jax.lax.fori_loop(0, plan.updates, rollout, (states, empty))

    return compile_over_seeds(play, plan)
