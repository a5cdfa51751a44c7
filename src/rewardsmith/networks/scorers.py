"""Networks that score the last few steps of an episode.

Each step is embedded once, and a window of embeddings is then read, so a rollout can keep the window in its state.
"""

import abc
import math
from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from pydantic import Field

from rewardsmith.core.transition import Tree
from rewardsmith.core.validation import Strict
from rewardsmith.networks.encoders import DenseEncoder, GridEncoder, Part, encoder_for
from rewardsmith.networks.layers import MLP

WIDTH = 128
INNER = 32
PREFERENCE_KEY = 8
HIDDEN = 64


class Step(NamedTuple):
    """An observation, and the action that led to it."""

    obs: Tree
    action: Tree
    moved: Tree  # false for an episode's first observation, whose action is then ignored


class Architecture(Strict):
    """All that is needed to build a scorer again."""

    network: Literal["transformer", "mlp", "pooled"]
    observation: Annotated[tuple[Part, ...], Field(min_length=1)]
    action: Part
    window: Annotated[int, Field(ge=1, le=64)]  # observations
    features: Annotated[int, Field(ge=2, le=256, multiple_of=2)]  # for each part of an observation
    outputs: Annotated[int, Field(ge=1, le=4096)] = 1

    def build(self, seed: int = 0) -> "Scorer":
        """An untrained scorer, in NumPy arrays."""
        networks: dict[str, Callable[..., Scorer]] = {
            "transformer": PreferenceTransformer,
            "mlp": WindowMLP,
            "pooled": PooledScorer,
        }
        return networks[self.network](self, rng=np.random.default_rng(seed))


class StepEncoder(eqx.Module):
    """A step as one vector. A window of one observation holds no action, and nor does a pooled one."""

    encoders: list[GridEncoder | DenseEncoder]
    action: Part | None = eqx.field(static=True)
    size: int = eqx.field(static=True)

    def __init__(self, architecture: Architecture, *, rng: np.random.Generator) -> None:
        self.encoders = [encoder_for(part, architecture.features, rng=rng) for part in architecture.observation]
        ordered = architecture.window > 1 and architecture.network != "pooled"
        self.action = action = architecture.action if ordered else None
        self.size = len(self.encoders) * architecture.features + (action.cells * action.channels if action else 0)

    def __call__(self, step: Step) -> Tree:
        parts = [encode(array) for encode, array in zip(self.encoders, jax.tree.leaves(step.obs), strict=True)]
        if self.action:
            parts.append(jnp.where(step.moved, self.action.read(step.action).ravel(), 0.0))
        return jnp.concatenate(parts)


class Scorer(eqx.Module):
    """Written for one window. The caller maps it over a batch."""

    architecture: eqx.AbstractVar[Architecture]

    @abc.abstractmethod
    def embed(self, step: Step) -> Tree:
        """All that can be computed from one step alone, as a vector."""

    @abc.abstractmethod
    def read(self, embeddings: Tree) -> Tree:
        """[outputs], from a window of embeddings, oldest first."""

    def __call__(self, window: Step) -> Tree:
        return self.read(jax.vmap(lambda step: self.embed(step))(window))


class WindowMLP(Scorer):
    """Dense layers on the encoded steps, side by side."""

    encoder: StepEncoder
    head: MLP
    architecture: Architecture = eqx.field(static=True)

    def __init__(self, architecture: Architecture, *, rng: np.random.Generator) -> None:
        self.architecture, self.encoder = architecture, StepEncoder(architecture, rng=rng)
        self.head = MLP((architecture.window * self.encoder.size, HIDDEN, architecture.outputs), "relu", 0.1, rng=rng)

    def embed(self, step: Step) -> Tree:
        return self.encoder(step)

    def read(self, embeddings: Tree) -> Tree:
        return self.head(embeddings.ravel())


class PooledScorer(Scorer):
    """Code2Reward's proxy: an encoder of each state, their mean over any number of steps, and a regressor.

    Each output has networks of its own, so that their disagreement shows where the labels leave a score open.
    """

    encoders: list[StepEncoder]
    mixers: list[MLP]
    regressors: list[MLP]
    architecture: Architecture = eqx.field(static=True)

    def __init__(self, architecture: Architecture, *, rng: np.random.Generator) -> None:
        self.architecture = architecture
        self.encoders = [StepEncoder(architecture, rng=rng) for _ in range(architecture.outputs)]
        self.mixers = [MLP((encoder.size, INNER), "relu", 1.0, rng=rng) for encoder in self.encoders]
        self.regressors = [MLP((INNER, INNER, INNER, 1), "relu", 0.1, rng=rng) for _ in self.encoders]

    def embed(self, step: Step) -> Tree:
        return jnp.concatenate(
            [jax.nn.relu(mix(encode(step))) for encode, mix in zip(self.encoders, self.mixers, strict=True)]
        )

    def read(self, embeddings: Tree) -> Tree:
        pooled = embeddings.mean(0).reshape(len(self.regressors), INNER)
        return jnp.concatenate([regress(own) for regress, own in zip(self.regressors, pooled, strict=True)])


class PreferenceTransformer(Scorer):
    """One causal layer with one head, then preference attention (Kim et al., 2023).

    Each step gets a reward, and the score is their sum under attention weights. Position enters as a bias on the
    attention logits, so that a step's token, query and value stay valid as the window slides. With one head, the key
    projection folds into the query's, and the output projection into the value's.
    """

    encoder: StepEncoder
    token: MLP
    query_and_value: MLP
    positions: Tree  # [window, window]
    feed_forward: MLP
    preference: MLP  # each step's query, key and reward
    preference_positions: Tree  # [1, window]
    architecture: Architecture = eqx.field(static=True)

    def __init__(self, architecture: Architecture, *, rng: np.random.Generator) -> None:
        self.architecture, self.encoder = architecture, StepEncoder(architecture, rng=rng)
        self.token = MLP((self.encoder.size, WIDTH), "relu", 1.0, rng=rng)
        self.query_and_value = MLP((WIDTH, 2 * WIDTH), "relu", 0.1, rng=rng)
        self.feed_forward = MLP((WIDTH, INNER, WIDTH), "relu", 0.1, rng=rng)
        self.preference = MLP((WIDTH, 2 * PREFERENCE_KEY + 1), "relu", 0.1, rng=rng)
        self.positions = np.zeros((architecture.window,) * 2, np.float32)
        # The score is to be a potential of the latest state, so attention starts out on the latest steps.
        self.preference_positions = np.arange(architecture.window, dtype=np.float32)[None]

    def embed(self, step: Step) -> Tree:
        token = self.token(self.encoder(step))
        return jnp.concatenate([token, self.query_and_value(token)])

    def read(self, embeddings: Tree) -> Tree:
        tokens, queries, values = jnp.split(embeddings, 3, axis=-1)
        causal = np.tri(len(tokens), dtype=bool)
        attention = jax.nn.softmax(queries @ tokens.T / math.sqrt(WIDTH) + self.positions, where=causal)
        hidden = tokens + attention @ values
        hidden += self.feed_forward(jax.nn.standardize(hidden))
        queries, keys, rewards = jnp.split(self.preference(hidden), [PREFERENCE_KEY, 2 * PREFERENCE_KEY], axis=-1)
        weights = jax.nn.softmax(queries @ keys.T / math.sqrt(PREFERENCE_KEY) + self.preference_positions)
        return weights.mean(0) @ rewards
