"""A reward inside `jax.lax.scan`, on a stand-in that resets as Brax does. Run: python examples/brax_style.py

Brax's AutoResetWrapper overwrites the last observation of an episode, so save it in `info` underneath that wrapper.
"""

from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp

import rewardsmith as rs

ENVIRONMENTS, LIMIT, STEPS = 256, 20, 100


class State(NamedTuple):
    obs: jax.Array
    reward: jax.Array
    done: jax.Array  # 1.0 at any ending; info["truncation"] is 1.0 if that was the time limit
    info: dict


def reset(key):
    obs, zeros = jax.random.uniform(key, (ENVIRONMENTS, 2), minval=-1), jnp.zeros(ENVIRONMENTS)
    return State(obs, zeros, zeros, {"steps": zeros, "truncation": zeros, "first_obs": obs, "final_obs": obs})


def episode_step(state, action):
    """A point must reach the origin. It stands for an environment under Brax's VmapWrapper and EpisodeWrapper."""
    obs, steps = state.obs + 0.05 * action, state.info["steps"] + 1
    arrived = (jnp.linalg.norm(obs, axis=1) < 0.1).astype(float)
    truncation = (steps >= LIMIT) * (1 - arrived)
    return State(obs, arrived, arrived + truncation, state.info | {"steps": steps, "truncation": truncation})


def saving_step(state, action):
    """The wrapper that you add."""
    state = episode_step(state, action)
    return state._replace(info=state.info | {"final_obs": state.obs})


def auto_reset_step(state, action):
    """It stands for AutoResetWrapper."""
    steps = jnp.where(state.done, 0, state.info["steps"])
    state = saving_step(state._replace(info=state.info | {"steps": steps}), action)
    return state._replace(obs=jnp.where(state.done[:, None], state.info["first_obs"], state.obs))


reward = rs.load(Path(__file__).parent / "rewards" / "reach.py").batched(gamma=1.0)


def step(carry, _):
    state, reward_state = carry
    action = -state.obs / jnp.linalg.norm(state.obs, axis=1, keepdims=True)  # your policy
    state = auto_reset_step(state, action)
    truncated = state.info["truncation"]
    reward_state, paid = reward.step(
        reward_state,
        action,
        state.obs,
        state.reward,
        terminated=state.done - truncated,
        truncated=truncated,
        final_obs=state.info["final_obs"],
    )
    return (state, reward_state), (paid.reward - state.reward, truncated)


first = reset(jax.random.key(0))
start = first, reward.init(first.obs, action=jnp.zeros((ENVIRONMENTS, 2)))
_, (shaping, truncated) = jax.lax.scan(step, start, length=STEPS)
print(f"Each step closes 0.05. Shaping at the time limit: {shaping[truncated == 1].mean():.3f}")
