"""What a fitted network pays in a rollout: shaping by its output, a pooled score, or one of two plain bonuses."""

import abc
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from rewardsmith.core.transition import Transition, Tree, View
from rewardsmith.networks.scorers import Scorer, Step
from rewardsmith.rewards.interface import Payment, RewardFunction
from rewardsmith.rewards.shaping import ends, shaping

COUNT_BITS = 11
COUNT_POWER = 3
COUNT_RESOLUTION = 0.5
"""In standard deviations: observations that are closer than this in every entry may count as one."""


class Memory(NamedTuple):
    """A stream's state."""

    embeddings: Tree  # of the steps in the window, padded with the episode's first; for a proxy, their sum
    kept: Tree  # what the way of paying remembers


class ModelFunction(RewardFunction):
    """It embeds each observation once, and reads the window once a step."""

    scorer: Scorer
    gain: Tree
    bias: Tree

    @abc.abstractmethod
    def _start(self, embeddings: Tree) -> Tree:
        """What is kept at the start of an episode."""

    @abc.abstractmethod
    def _settle(self, kept: Tree, embeddings: Tree, transition: Transition) -> tuple[Tree, Payment]:
        """What is kept after `transition`, and its payment. `embeddings` end with the view after it."""

    def level(self, embeddings: Tree) -> Tree:
        """The network's first output, scaled."""
        return self.gain * self.scorer.read(embeddings)[0] + self.bias

    def init(self, first: View) -> Memory:
        architecture = self.scorer.architecture
        embedding = self.scorer.embed(Step(first.obs, jnp.zeros(architecture.action.shape, jnp.int32), False))
        embeddings = jnp.stack([embedding] * architecture.window)
        return Memory(embeddings, self._start(embeddings))

    def step(self, state: Memory, transition: Transition) -> tuple[Memory, Payment]:
        embedding = self.scorer.embed(Step(transition.after.obs, transition.action, True))
        embeddings = jnp.concatenate([state.embeddings[1:], embedding[None]])
        kept, payment = self._settle(state.kept, embeddings, transition)
        return Memory(embeddings, kept), payment

    def pay(self, states: Tree, transitions: Transition) -> tuple[Tree, Payment]:
        # `advance` runs the network for `init` too, which is needed only when some stream starts an episode.
        def streams(states: Tree, transition: Transition) -> tuple[Tree, Payment]:
            return jax.lax.cond(
                (transition.before.step == 0).any(),
                jax.vmap(lambda state, one: self.advance(state, one)),
                jax.vmap(lambda state, one: self.step(state, one)),
                states,
                transition,
            )

        return jax.lax.scan(streams, states, transitions)


class ModelPotential(ModelFunction):
    """Shaping. It keeps the current potential."""

    gamma: float = eqx.field(static=True)
    bootstraps: bool = eqx.field(static=True)

    def _start(self, embeddings: Tree) -> Tree:
        return self.level(embeddings)

    def _settle(self, kept: Tree, embeddings: Tree, transition: Transition) -> tuple[Tree, Payment]:
        following = self.level(embeddings)
        value = shaping(kept, following, ends(transition, self.bootstraps), self.gamma)
        return following, Payment(value, {"potential": value}, {})


class PooledReward(RewardFunction):
    """A proxy as the whole reward. An episode's payments add up to its length times its score."""

    scorer: Scorer
    gain: Tree
    bias: Tree

    @property
    def replaces(self) -> bool:
        return True

    def init(self, first: View) -> Memory:
        return Memory(jnp.zeros_like(self.scorer.embed(Step(first.obs, None, False))), jnp.float32(0))

    def step(self, state: Memory, transition: Transition) -> tuple[Memory, Payment]:
        total, steps = (
            state.embeddings + self.scorer.embed(Step(transition.after.obs, None, False)),
            transition.after.step,
        )
        earned = steps * (self.gain * self.scorer.read(total[None] / jnp.maximum(steps, 1)).mean() + self.bias)
        value = earned - state.kept
        return Memory(total, earned), Payment(value, {"proxy": value}, {})


class CountedBonus(ModelFunction):
    """Motif (Klissarov et al., 2024): the level if it reaches `floor`, over the cube of the episode's visits."""

    floor: Tree

    def _start(self, embeddings: Tree) -> Tree:
        return jnp.zeros(2**COUNT_BITS, jnp.int32)

    def _settle(self, kept: Tree, embeddings: Tree, transition: Transition) -> tuple[Tree, Payment]:
        bucket, level = self._bucket(transition.after.obs), self.level(embeddings)
        counts = kept.at[bucket].add(1)
        value = jnp.where(level >= self.floor, level, 0.0) / counts[bucket].astype(jnp.float32) ** COUNT_POWER
        return counts, Payment(value, {"bonus": value}, {})

    def _bucket(self, obs: Tree) -> Tree:
        parts = zip(self.scorer.architecture.observation, jax.tree.leaves(obs), strict=True)
        values = jnp.concatenate([part.read(array).ravel() for part, array in parts])
        codes = jnp.round(values / COUNT_RESOLUTION).astype(jnp.int32).astype(jnp.uint32)
        multipliers = np.random.default_rng(0).integers(2**32, size=len(codes), dtype=np.uint32)
        return ((codes * multipliers).sum() >> (32 - COUNT_BITS)).astype(jnp.int32)


class GoalBonus(ModelFunction):
    """ELLM (Du et al., 2023): the network names the goal that a step reached, and each pays once an episode."""

    payouts: Tree  # for each of the network's outputs; the first stands for no goal

    def _start(self, embeddings: Tree) -> Tree:
        return jnp.zeros(len(self.payouts), bool)

    def _settle(self, kept: Tree, embeddings: Tree, transition: Transition) -> tuple[Tree, Payment]:
        reached = jnp.arange(len(kept)) == self.scorer.read(embeddings).argmax()
        value = self.gain * jnp.where(reached & ~kept, self.payouts, 0.0).sum()
        return kept | reached, Payment(value, {"bonus": value}, {})
