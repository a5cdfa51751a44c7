"""SAC's networks: a squashed Gaussian actor, and two action-value critics."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.transition import Tree
from rewardsmith.networks.features import flat_size
from rewardsmith.networks.layers import MLP, Moments
from rewardsmith.networks.policy import Agent, Gaussian, Policy
from rewardsmith.networks.trunk import Convolution

LOG_STD_BOUNDS = -20.0, 2.0


class SoftWeights(NamedTuple):
    """In place of `Weights`."""

    actor: MLP  # gives the means, and then the logarithms of the standard deviations
    critics: tuple[MLP, MLP]
    log_std: Tree  # added to the actor's, and never learnt: it starts at 0

    def __call__(self, features: Tree) -> tuple[Tree, None]:
        """The actor's outputs, and no value: these critics need an action too."""
        return self.actor(features), None


def values(critics: tuple[MLP, MLP], features: Tree, choice: Tree) -> Tree:
    """[2, ...]: each critic's value of making `choice`."""
    inputs = jnp.concatenate([features, choice], -1)
    return jnp.stack([critic(inputs)[..., 0] for critic in critics])


class Squashed(Gaussian):
    """A choice is the tanh of a Gaussian sample, so it never leaves the bounds."""

    def choose(self, outputs: Tree, log_std: Tree, noise: Tree | None) -> Tree:
        return jnp.tanh(outputs[..., : self.size]) if noise is None else self.sample(outputs, log_std, noise)[0]

    def sample(self, outputs: Tree, log_std: Tree, noise: Tree) -> tuple[Tree, Tree]:
        """A choice and its log-density, both differentiable in `outputs`."""
        mean, own = jnp.split(outputs, 2, -1)
        log_std = (own + jnp.broadcast_to(log_std, own.shape)).clip(*LOG_STD_BOUNDS)
        raw = mean + jnp.exp(log_std) * noise
        # log(1 - tanh(x)^2), in a form that stays finite where tanh rounds to 1.
        log_slope = 2 * (np.log(2) - raw - jax.nn.softplus(-2 * raw))
        return jnp.tanh(raw), (jax.scipy.stats.norm.logpdf(noise) - log_std - log_slope).sum(-1)


class SoftAgent(Agent):
    """An `Agent` for SAC."""

    head: Squashed

    def __init__(self, observation_space: spaces.Space, action_space: spaces.Space, one_hot: bool = False) -> None:
        if not (isinstance(action_space, spaces.Box) and action_space.is_bounded()):
            raise RewardsmithError(f"SAC needs a Box of actions with bounds, not {action_space}; use --algo ppo")
        super().__init__(observation_space, action_space, one_hot)
        self.head = Squashed(action_space)

    def init(
        self,
        hidden: tuple[int, ...],
        activation: str,
        normalize: bool,
        *,
        rng: np.random.Generator,
        convolutions: tuple[Convolution, ...] = (),
        shared: tuple[int, ...] = (),
    ) -> Policy:
        if convolutions or shared:
            raise RewardsmithError("SAC's actor and critics share no layers; `convolutions` and `shared` are for PPO")
        inputs, actions = flat_size(self.observation_space, self.one_hot), self.head.size
        actor = MLP((inputs, *hidden, 2 * actions), activation, 0.01, rng=rng)
        first, second = (MLP((inputs + actions, *hidden, 1), activation, 0.1, rng=rng) for _ in range(2))
        weights = SoftWeights(actor, (first, second), np.zeros(actions, np.float32))
        return Policy(weights, Moments.start((inputs,)) if normalize else None, Moments.start())
