"""The dense networks of a policy with products in bfloat16. Weights, sums and everything else stay float32.

A batch is held as columns, [features, batch]. One-hot encoding then runs along whole vectors, and every product of the
backward pass has a form that XLA's fast CPU kernels take.
"""

import jax
import jax.numpy as jnp
from jax.experimental.xla_metadata import set_xla_metadata

from rewardsmith.core.spaces import leaves
from rewardsmith.core.transition import Tree
from rewardsmith.networks.features import encode, entries
from rewardsmith.networks.layers import ACTIVATIONS, MLP, Moments
from rewardsmith.networks.policy import Agent, Policy


def plain_nans(matrix: Tree) -> Tree:
    """A GPU's NaN has all its low bits set, and rounding would carry it over into a zero."""
    return jnp.where(jnp.isnan(matrix), jnp.nan, matrix)


def _half(matrix: Tree, transposed: bool = False) -> Tree:
    """Rounded on the bits, which on a CPU is several times as fast as `astype`."""
    matrix = jax.lax.platform_dependent(matrix, cpu=lambda same: same, default=plain_nans)
    bits = ((matrix.view(jnp.uint32) + 0x8000) >> 16).astype(jnp.uint16)
    if transposed:
        bits = _transpose(bits)
    return bits.view(jnp.bfloat16)


def _transpose(matrix: Tree) -> Tree:
    """A real copy. XLA would fold a transpose into the product that follows, and then use its slow float32 kernel."""
    return jax.lax.optimization_barrier(matrix.T.ravel()).reshape(matrix.shape[::-1])


def _transpose_once(matrix: Tree) -> Tree:
    """On a CPU, XLA would otherwise transpose again for each indicator that reads an entry."""

    def apart(matrix: Tree) -> Tree:
        with set_xla_metadata(inlineable="false"):
            flat = jax.jit(lambda matrix: matrix.T.ravel())(matrix)
        return flat.reshape(matrix.shape[::-1])

    return jax.lax.platform_dependent(matrix, cpu=apart, default=jnp.transpose)


def _dot(subscripts: str, left: Tree, right: Tree) -> Tree:
    return jnp.einsum(subscripts, left, right, preferred_element_type=jnp.float32)


@jax.custom_vjp
def product(weight: Tree, columns: Tree) -> Tree:
    """[out, batch], from `weight` [in, out] and `columns` [in, batch]."""
    return _forward(weight, columns)[0]


def _forward(weight: Tree, columns: Tree) -> tuple[Tree, Tree]:
    rounded = _half(columns)
    return _dot("oi,ib->ob", _half(weight, transposed=True), rounded), (weight, rounded)


def _backward(kept: Tree, gradient: Tree) -> tuple[Tree, Tree]:
    (weight, rounded), gradient = kept, _half(gradient)
    return _dot("ib,ob->io", rounded, gradient), _dot("io,ob->ib", _half(weight), gradient)


product.defvjp(_forward, _backward)


def _through(network: MLP, columns: Tree) -> Tree:
    for index, (weight, bias) in enumerate(zip(network.weights, network.biases, strict=True)):
        columns = product(weight, ACTIVATIONS[network.activation](columns) if index else columns) + bias[:, None]
    return columns


class HalfAgent(Agent):
    """Its policies are those of `Agent`, with no convolutions. Its features are the raw entries, which are small."""

    def features(self, policy: Policy, obs: Tree) -> Tree:
        return self._entries(obs)

    def respond(self, policy: Policy, features: Tree) -> tuple[Tree, Tree]:
        weights, batch = policy.weights, features[0].shape[:-1]
        columns = self._columns(features)
        if policy.obs_moments:
            columns = jax.vmap(Moments.standardize, (Moments(0, 0, None), 0))(policy.obs_moments, columns)
        if trunk := weights.trunk:
            columns = ACTIVATIONS[trunk.activation](_through(trunk.dense, columns))
        return _through(weights.actor, columns).T.reshape(*batch, -1), _through(weights.critic, columns).reshape(batch)

    def observe(self, moments: Moments, obs: Tree, counted: Tree) -> Moments:
        columns, count = self._columns(self._entries(obs)), counted.sum()
        weights = counted.ravel() / jnp.maximum(count, 1)
        mean = columns @ weights
        return moments.merge(Moments(mean, (columns - mean[:, None]) ** 2 @ weights, count))

    def _entries(self, obs: Tree) -> list[Tree]:
        space = self.observation_space
        pairs = zip(jax.tree.leaves(leaves(space)), entries(space, obs), strict=True)
        return [part.astype(jax.dtypes.canonicalize_dtype(own.dtype)) for own, part in pairs]

    def _columns(self, parts: list[Tree]) -> Tree:
        transposed = [_transpose_once(part.reshape(-1, part.shape[-1])) for part in parts]
        return encode(self.observation_space, transposed, self.one_hot, 0)
