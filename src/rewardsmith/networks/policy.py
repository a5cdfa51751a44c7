"""An actor and a critic for discrete or continuous actions."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

from rewardsmith.core.transition import Tree
from rewardsmith.networks.features import flat_size, flatten, image_shape
from rewardsmith.networks.layers import MLP, Moments
from rewardsmith.networks.trunk import Convolution, Trunk


class Weights(NamedTuple):
    """The part of a policy that gradients change."""

    actor: MLP
    critic: MLP
    log_std: Tree  # one for each continuous action; empty for discrete actions
    trunk: Trunk | None = None

    def __call__(self, features: Tree) -> tuple[Tree, Tree]:
        """The actor's outputs and the critic's value. Compiled code drops whichever goes unused."""
        shared = features if self.trunk is None else self.trunk(features)
        return self.actor(shared), self.critic(shared)[..., 0]


class Policy(NamedTuple):
    """Everything needed to act, and to go on training with `--init`."""

    weights: Any  # `Weights`, or what another learner has in their place
    obs_moments: Moments | None
    return_moments: Moments  # the critic's values are in units of these returns


class Masked(NamedTuple):
    """A choice that was made among some actions only, which the update must know."""

    choice: Tree
    mask: Tree  # bool, with at least one true for each choice


def _among(outputs: Tree, mask: Tree) -> Tree:
    # Finite, so that a probability of 0 times its logarithm is 0.
    return jnp.where(mask, outputs, -1e30)


class Categorical:
    """The head for a Discrete space. A choice is an index from 0."""

    def __init__(self, space: spaces.Discrete) -> None:
        self.size, self.spreads, self.start = int(space.n), 0, int(space.start)

    def noise(self, key: Tree, batch: tuple[int, ...]) -> Tree:
        """The randomness for `choose`, drawn ahead because one large draw is much cheaper than many small ones."""
        return jax.random.uniform(key, (*batch, 1))

    def choose(self, outputs: Tree, log_std: Tree, noise: Tree | None) -> Tree:
        """A sample, or without `noise` the most likely choice."""
        if noise is None:
            return outputs.argmax(-1)
        below = jax.nn.softmax(outputs) @ np.triu(np.ones((self.size, self.size - 1), np.float32))
        return (below <= noise).sum(-1)

    def choose_among(self, outputs: Tree, mask: Tree, noise: Tree | None) -> Tree:
        """As `choose`, but never an action outside `mask`, however the probabilities round."""
        outputs = _among(outputs, mask)
        if noise is None:
            return outputs.argmax(-1)
        reached = mask & (jax.nn.softmax(outputs).cumsum(-1) > noise)
        return jnp.where(reached.any(-1), reached.argmax(-1), outputs.argmax(-1))

    def assess(self, outputs: Tree, log_std: Tree, choice: Tree) -> tuple[Tree, Tree]:
        """The log-probability of `choice`, which may be `Masked`, and the entropy."""
        if isinstance(choice, Masked):
            outputs, choice = _among(outputs, choice.mask), choice.choice
        log_probabilities = jax.nn.log_softmax(outputs)
        chosen = (log_probabilities * jax.nn.one_hot(choice, self.size)).sum(-1)
        return chosen, -(jnp.exp(log_probabilities) * log_probabilities).sum(-1)

    def action(self, choice: Tree) -> Tree:
        """What the environment is sent."""
        return choice + self.start


class Gaussian:
    """The head for a Box. A choice is a flat vector, whose range -1 to 1 maps onto the bounds where they exist."""

    def __init__(self, space: spaces.Box) -> None:
        self.size = self.spreads = spaces.flatdim(space)
        self.low, self.high = space.low.astype(np.float32), space.high.astype(np.float32)
        bounded = (np.abs(self.low) < 1e30) & (np.abs(self.high) < 1e30)
        low, high = np.where(bounded, self.low, -1), np.where(bounded, self.high, 1)
        self.centre, self.radius = (high + low) / 2, (high - low) / 2

    def noise(self, key: Tree, batch: tuple[int, ...]) -> Tree:
        """As in `Categorical`."""
        return jax.random.normal(key, (*batch, self.size))

    def choose(self, outputs: Tree, log_std: Tree, noise: Tree | None) -> Tree:
        """A sample, or without `noise` the mean."""
        return outputs if noise is None else outputs + jnp.exp(log_std) * noise

    def assess(self, outputs: Tree, log_std: Tree, choice: Tree) -> tuple[Tree, Tree]:
        """The log-density of `choice`, and the entropy."""
        density = jax.scipy.stats.norm.logpdf(choice, outputs, jnp.exp(log_std)).sum(-1)
        return density, jnp.broadcast_to((log_std + 0.5 * np.log(2 * np.pi * np.e)).sum(), density.shape)

    def action(self, choice: Tree) -> Tree:
        """What the environment is sent."""
        shaped = choice.reshape(*choice.shape[:-1], *self.low.shape)
        return (self.centre + self.radius * shaped).clip(self.low, self.high)


class Agent:
    """The pure functions of a policy on given spaces. All agents with those spaces share it."""

    def __init__(self, observation_space: spaces.Space, action_space: spaces.Space, one_hot: bool = False) -> None:
        self.observation_space, self.one_hot = observation_space, one_hot
        self.head: Categorical | Gaussian
        if isinstance(action_space, spaces.Discrete):
            self.head = Categorical(action_space)
        else:
            assert isinstance(action_space, spaces.Box)
            self.head = Gaussian(action_space)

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
        """A new policy, whose actions are close to uniform."""
        inputs = flat_size(self.observation_space, self.one_hot)
        shape = image_shape(self.observation_space, self.one_hot) if convolutions else (inputs,)
        trunk = Trunk(shape, convolutions, shared, activation, rng=rng) if convolutions or shared else None
        width = inputs if trunk is None else trunk.size
        actor = MLP((width, *hidden, self.head.size), activation, 0.01, rng=rng)
        critic = MLP((width, *hidden, 1), activation, 1.0, rng=rng)
        weights = Weights(actor, critic, np.zeros(self.head.spreads, np.float32), trunk)
        return Policy(weights, Moments.start((inputs,)) if normalize else None, Moments.start())

    def flatten(self, obs: Tree) -> Tree:
        """Observations as vectors, before normalisation."""
        return flatten(self.observation_space, obs, self.one_hot)

    def features(self, policy: Policy, obs: Tree) -> Tree:
        """What `respond` takes: a row for each observation."""
        return self.standardize(policy, self.flatten(obs))

    def respond(self, policy: Policy, features: Tree) -> tuple[Tree, Tree]:
        """The actor's outputs, and the critic's values."""
        return policy.weights(features)

    def observe(self, moments: Moments, obs: Tree, counted: Tree) -> Moments:
        """`moments`, after the observations that are `counted`."""
        return moments.update(self.flatten(obs).reshape(counted.size, -1), counted.ravel())

    def standardize(self, policy: Policy, flat: Tree) -> Tree:
        """The networks' input, from what `flatten` gives."""
        return flat if policy.obs_moments is None else policy.obs_moments.standardize(flat)

    def choose(self, policy: Policy, obs: Tree, noise: Tree | None, mask: Tree | None = None) -> Tree:
        """A choice for each observation of a batch; `head.action` turns it into an action."""
        outputs, _ = self.respond(policy, self.features(policy, obs))
        if mask is not None and isinstance(self.head, Categorical):
            return self.head.choose_among(outputs, mask, noise)
        return self.head.choose(outputs, policy.weights.log_std, noise)
