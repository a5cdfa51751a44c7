"""Our simulator and reward, as the JAX peers are given them."""

from functools import partial

import jax
import jax.numpy as jnp

from peers.plans import Plan
from rewardsmith.core.transition import Transition, Tree
from rewardsmith.networks.features import flatten
from rewardsmith.training.evaluation import measure

POOL = 8192


class Pooled:
    """One environment that starts its next episode by itself. Build it inside the compiled function.

    The peers' own base classes make a first state and a second observation in every step, which costs more than the
    step. Here first states come from a pool, as ours do, and the key's own bits choose among them.
    """

    def __init__(self, plan: Plan, key: Tree) -> None:
        self.task, self.settings, self.simulator = plan.setup.task, plan.setup.settings, plan.setup.task.engine
        reward = plan.load_reward()
        self.function = reward and reward.bind(self.task.vocabulary)
        self.firsts = jax.vmap(self.simulator.reset)(jax.random.split(jax.random.fold_in(key, POOL), POOL))

    def __deepcopy__(self, memo: dict) -> "Pooled":
        return self

    def first(self, key: Tree) -> Tree:
        return jax.tree.map(lambda leaf: leaf[key[0] % POOL], self.firsts)

    def observe(self, state: Tree) -> Tree:
        """[agents, features]."""
        return flatten(self.task.observation_space, self.simulator.view(state).obs, self.settings.one_hot)

    def advance(self, key: Tree, state: Tree, actions: Tree) -> tuple[Tree, Tree, Tree, Tree]:
        """The next state, each agent's reward, whether the episode ended, and each agent's term of the score."""
        following, rewards, terminated, truncated = self.simulator.step(state, actions)
        flags = (jnp.full(self.task.agents, flag) for flag in (terminated, truncated))
        transition = Transition(self.simulator.view(state), actions, self.simulator.view(following), rewards, *flags)
        if self.function:
            rewards = self.function.total(
                rewards, jax.vmap(lambda one: self.function.step((), one)[1].value)(transition)
            )
        scores = jax.vmap(partial(measure, self.task))(transition)[0]["score"]
        ended = terminated | truncated
        state = jax.tree.map(partial(jnp.where, ended), self.first(key), following)
        return state, self.settings.reward_scale * rewards, ended, scores
