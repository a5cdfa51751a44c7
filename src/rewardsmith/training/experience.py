"""A rollout, and the running statistics that every learner takes from it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from rewardsmith.core.transition import Transition, Tree
from rewardsmith.networks.policy import Agent, Policy
from rewardsmith.training.advantages import running_returns


class Estimates(NamedTuple):
    """What the acting policy made of each step."""

    outputs: Tree
    values: Tree
    next_values: Tree  # of the true next observation; any number where the episode terminated


class Rollout(NamedTuple):
    """Experience, as [time, stream]. A stream is one agent in one environment."""

    transition: Transition
    choice: Tree
    active: Tree  # false while an agent is out of its episode
    estimates: Estimates | None = None  # a trainer that has them spares PPO two passes over the rollout


def mean(values: Tree, active: Tree) -> Tree:
    """The mean of the `values` that are `active`, or 0 if none is."""
    return jnp.where(active, values, 0.0).sum() / jnp.maximum(active.sum(), 1)


def see_returns(policy: Policy, carried: Tree, rollout: Rollout, rewards: Tree, gamma: float) -> tuple[Policy, Tree]:
    """`policy` with the returns of `rewards` in its moments, and each stream's return so far, like `carried`."""
    ended = rollout.transition.terminated | rollout.transition.truncated
    carried, returns = running_returns(carried, rewards, ended, gamma)
    moments = policy.return_moments.update(returns.ravel(), rollout.active.ravel())
    return policy._replace(return_moments=moments), carried


def reward_unit(policy: Policy) -> Tree:
    """One over the root mean square of the returns. Clipping or centring would change the best policy."""
    moments = policy.return_moments
    return jax.lax.rsqrt(moments.variance + moments.mean**2 + 1e-20)


def see_observations(agent: Agent, policy: Policy, rollout: Rollout) -> Policy:
    """`policy` with the observations of `rollout` in its moments, if it keeps any."""
    if not (moments := policy.obs_moments):
        return policy
    return policy._replace(obs_moments=agent.observe(moments, rollout.transition.before.obs, rollout.active))
