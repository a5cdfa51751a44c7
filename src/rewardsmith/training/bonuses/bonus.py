"""A bonus is a weighted sum of novelty terms, scaled and centred for the learner."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from rewardsmith.core.transition import Tree
from rewardsmith.networks.layers import Moments
from rewardsmith.training.bonuses import visits
from rewardsmith.training.bonuses.distillation import Distillation, Networks
from rewardsmith.training.experience import Rollout, mean

COMPONENT = "exploration bonus"
ALPHA = 0.5
REMEMBERED_ROLLOUTS = 10
LARGEST = 10.0  # in standard deviations, so that one strange observation can't swamp an update


class TermState(NamedTuple):
    """What one term carries from one update to the next."""

    networks: Networks
    memory: Tree  # of the episodes' visits; None without `identify`
    sizes: Moments  # of its recent values


class Term(NamedTuple):
    """With e the distillation's error and n its root, a step from s to s' is worth:

    RND:     e(s')
    NovelD:  max(n(s') - ALPHA n(s), 0), if this episode has not been in s' before (Zhang et al., 2021)
    """

    distillation: Distillation
    identify: Callable[[Tree], Tree] | None = None  # what makes two visits the same; it selects NovelD
    weight: float = 1.0

    def init(self, key: Tree, streams: int, episode_limit: int) -> TermState:
        """The state before the first update."""
        memory = visits.empty_memory(streams, episode_limit) if self.identify else None
        return TermState(self.distillation.init(key), memory, Moments.start())

    def pay(self, state: TermState, rollout: Rollout) -> tuple[TermState, Tree]:
        """The state after learning from `rollout`, and each step's value over the recent standard deviation."""
        before, after, active = rollout.transition.before, rollout.transition.after, rollout.active
        networks, memory = self.distillation.observe(state.networks, after.obs, active), state.memory
        values = self.distillation.errors(networks, after.obs)
        if self.identify:
            left, reached = (visits.hashes(self.identify(view.obs)) for view in (before, after))
            memory, first = visits.first_visits(memory, left, reached, before.step)
            gain = jnp.sqrt(values) - ALPHA * jnp.sqrt(self.distillation.errors(networks, before.obs))
            values = jnp.maximum(gain, 0.0) * first
        # Errors fall by orders of magnitude, so a scale taken over the whole run would soon silence the bonus.
        sizes = state.sizes._replace(count=jnp.minimum(state.sizes.count, REMEMBERED_ROLLOUTS * active.size))
        sizes = sizes.update(values.ravel(), active.ravel())
        values = jnp.minimum(values * jax.lax.rsqrt(sizes.variance + 1e-12), LARGEST)
        return TermState(self.distillation.fit(networks, after.obs, active), memory, sizes), self.weight * values


class Bonus(NamedTuple):
    """Pure functions, for the trainer to compile."""

    terms: tuple[Term, ...]

    def init(self, key: Tree, streams: int, episode_limit: int) -> tuple[TermState, ...]:
        """The state before the first update."""
        return tuple(
            term.init(jax.random.fold_in(key, index), streams, episode_limit) for index, term in enumerate(self.terms)
        )

    def pay(
        self, states: tuple[TermState, ...], rollout: Rollout, weight: Tree
    ) -> tuple[tuple[TermState, ...], Tree, Tree]:
        """The next states, what to add to the rewards [time, stream], and the bonus's mean before it was centred.

        A bonus that is always positive pays for staying alive, and teaches an agent not to finish. Centred, it
        makes an ending worth as much as an average future, which is what RND's non-episodic return is for.
        """
        states, values = zip(
            *(term.pay(state, rollout) for term, state in zip(self.terms, states, strict=True)), strict=True
        )
        total = weight * sum(values)
        average = mean(total, rollout.active)
        return states, total - average, average
