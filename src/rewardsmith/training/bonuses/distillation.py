"""Novelty as the error of a network that learns a fixed function of what it has seen (Burda et al., 2019)."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from rewardsmith.core.transition import Tree
from rewardsmith.networks.layers import MLP, Moments
from rewardsmith.training.experience import mean

WIDTH, OUTPUTS = 64, 32
INPUT_CLIP = 5.0
MINIBATCHES = 4
OPTIMIZER = optax.adam(1e-3)


class Networks(NamedTuple):
    """What a `Distillation` carries from one update to the next."""

    predictor: MLP
    target: MLP | None  # None where the target is given
    optimizer: optax.OptState
    inputs: Moments


class Distillation(NamedTuple):
    """Pure functions of observations on any leading axes."""

    features: Callable[[Tree], Tree]
    size: int  # of the features
    target: Callable[[Tree], Tree] | None = None  # OUTPUTS numbers; by default, a random network of the features

    def init(self, key: Tree) -> Networks:
        """The predictor has a layer more than a random target, so that it can fit it."""
        predictor_key, target_key = jax.random.split(key)
        predictor = _network((self.size, WIDTH, WIDTH, OUTPUTS), 0.1, predictor_key)
        target = None if self.target else _network((self.size, WIDTH, OUTPUTS), 1.0, target_key)
        return Networks(predictor, target, OPTIMIZER.init(predictor), Moments.start((self.size,)))

    def observe(self, networks: Networks, obs: Tree, active: Tree) -> Networks:
        """Take `obs` into the inputs' mean and variance."""
        rows = self.features(obs).reshape(active.size, -1)
        return networks._replace(inputs=networks.inputs.update(rows, active.ravel()))

    def errors(self, networks: Networks, obs: Tree) -> Tree:
        """The mean squared error on each observation."""
        return _errors(networks.predictor, *self._examples(networks, obs))

    def fit(self, networks: Networks, obs: Tree, active: Tree) -> Networks:
        """One pass over `obs` [time, stream], in minibatches of consecutive steps."""
        count = min(MINIBATCHES, active.size)
        size = active.size // count

        def deal(column: Tree) -> Tree:
            return column.reshape(-1, *column.shape[2:])[: count * size].reshape(count, size, *column.shape[2:])

        def descend(carry: Tree, minibatch: Tree) -> Tree:
            (predictor, optimizer), (inputs, targets, counted) = carry, minibatch
            gradients = jax.grad(lambda network: mean(_errors(network, inputs, targets), counted))(predictor)
            steps, optimizer = OPTIMIZER.update(gradients, optimizer)
            return (optax.apply_updates(predictor, steps), optimizer), None

        minibatches = jax.tree.map(deal, (*self._examples(networks, obs), active))
        predictor, optimizer = jax.lax.scan(descend, (networks.predictor, networks.optimizer), minibatches)[0]
        return networks._replace(predictor=predictor, optimizer=optimizer)

    def _examples(self, networks: Networks, obs: Tree) -> tuple[Tree, Tree]:
        inputs = networks.inputs.standardize(self.features(obs)).clip(-INPUT_CLIP, INPUT_CLIP)
        if self.target:
            return inputs, self.target(obs)
        assert networks.target is not None
        return inputs, networks.target(inputs)


def _errors(predictor: MLP, inputs: Tree, targets: Tree) -> Tree:
    return jnp.square(predictor(inputs) - targets).mean(-1)


def _network(sizes: tuple[int, ...], last_gain: float, key: Tree) -> MLP:
    """`key` is traced, so it can't seed NumPy. It flips the signs of rows, which keeps each matrix orthogonal."""
    arrays, structure = jax.tree.flatten(MLP(sizes, "relu", last_gain, rng=np.random.default_rng(sizes)))
    flipped = [
        array * jax.random.rademacher(own, (len(array), 1), jnp.float32) if array.ndim == 2 else array
        for array, own in zip(arrays, jax.random.split(key, len(arrays)), strict=True)
    ]
    return jax.tree.unflatten(structure, flipped)
