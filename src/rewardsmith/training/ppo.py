"""PPO with a clipped objective (Schulman et al., 2017). Agents are streams that share weights, which makes it IPPO."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from rewardsmith.core.transition import Tree
from rewardsmith.networks.policy import Agent, Policy, Weights
from rewardsmith.training.advantages import advantages
from rewardsmith.training.experience import Estimates, Rollout, mean, reward_unit, see_observations, see_returns
from rewardsmith.training.settings import Settings


class Learner(NamedTuple):
    """What PPO carries from one update to the next."""

    policy: Policy
    optimizer: optax.OptState
    returns: Tree  # [stream]: the running discounted return, for reward normalisation


class Samples(NamedTuple):
    """One row for each step of each stream."""

    features: Tree
    choice: Tree
    log_probability: Tree
    advantage: Tree
    target: Tree
    active: Tree


def variance(values: Tree, active: Tree) -> Tree:
    """The variance of the `values` that are `active`."""
    return mean((values - mean(values, active)) ** 2, active)


class PPO:
    """Pure functions, for the caller to compile."""

    def __init__(self, agent: Agent, settings: Settings) -> None:
        self.agent, self.settings = agent, settings
        adam = optax.chain(optax.clip_by_global_norm(settings.max_grad_norm), optax.scale_by_adam(eps=1e-5))
        self.optimizer = optax.flatten(adam)  # one long vector compiles faster than many short ones

    def init(self, policy: Policy, streams: int) -> Learner:
        """A learner that starts from `policy`."""
        return Learner(policy, self.optimizer.init(policy.weights), jnp.zeros(streams))

    def finished(self, learner: Learner) -> Learner:
        """What is worth storing when the run is over."""
        return learner

    def update(
        self, learner: Learner, rollout: Rollout, rewards: Tree, remaining: Tree, key: Tree
    ) -> tuple[Learner, dict[str, Tree]]:
        """Learn from `rollout`, with `rewards` in place of the task's. `remaining` falls from 1 to 0 over a run."""
        settings = self.settings
        active = rollout.active.ravel()
        rewards = jnp.where(rollout.active, rewards, 0.0)
        policy, returns = learner.policy, learner.returns
        if settings.normalize_reward:
            policy, returns = see_returns(policy, returns, rollout, rewards, settings.gamma)
            rewards *= reward_unit(policy)
        samples = self._samples(policy, rollout, rewards)
        rate = settings.learning_rate * (remaining if settings.anneal else 1.0)

        def descend(carry: tuple[Weights, optax.OptState], rows: Tree) -> Tree:
            weights, optimizer = carry
            minibatch = jax.tree.map(lambda column: column.at[rows].get(mode="promise_in_bounds"), samples)
            gradients, statistics = jax.grad(self.loss, has_aux=True)(weights, policy, minibatch)
            direction, optimizer = self.optimizer.update(gradients, optimizer)
            return (jax.tree.map(lambda weight, step: weight - rate * step, weights, direction), optimizer), statistics

        order = self._minibatches(key, active.size)
        (weights, optimizer), statistics = jax.lax.scan(descend, (policy.weights, learner.optimizer), order)

        # The inputs' scale moves only now, so that the update saw the policy that had acted.
        policy = see_observations(self.agent, policy, rollout)
        statistics = jax.tree.map(jnp.mean, statistics)
        unexplained = variance(samples.advantage, active) / (variance(samples.target, active) + 1e-12)
        statistics["explained_variance"] = 1 - unexplained
        return Learner(policy._replace(weights=weights), optimizer, returns), statistics

    def loss(self, weights: Weights, policy: Policy, samples: Samples) -> tuple[Tree, dict[str, Tree]]:
        """The loss of `policy` with these `weights` on one minibatch, and its statistics."""
        settings, active = self.settings, samples.active
        outputs, values = self.agent.respond(policy._replace(weights=weights), samples.features)
        log_probability, entropies = self.agent.head.assess(outputs, weights.log_std, samples.choice)
        log_ratio = jnp.where(active, log_probability - samples.log_probability, 0.0)
        ratio = jnp.exp(log_ratio)
        advantage = samples.advantage - mean(samples.advantage, active)
        if settings.normalize_advantage:
            advantage /= jnp.sqrt(mean(advantage**2, active)) + 1e-8
        clipped = ratio.clip(1 - settings.clip, 1 + settings.clip)
        gain = mean(jnp.minimum(ratio * advantage, clipped * advantage), active)
        value_loss = mean((values - samples.target) ** 2, active)
        entropy = mean(entropies, active)
        statistics = {
            "value_loss": value_loss,
            "entropy": entropy,
            "kl": mean(ratio - 1 - log_ratio, active),
            "clip_fraction": mean(ratio != clipped, active),
        }
        return settings.value_weight * value_loss - gain - settings.entropy * entropy, statistics

    def _samples(self, policy: Policy, rollout: Rollout, rewards: Tree) -> Samples:
        transition, agent, settings = rollout.transition, self.agent, self.settings
        features = agent.features(policy, transition.before.obs)
        outputs, values, next_values = rollout.estimates or Estimates(
            *agent.respond(policy, features), agent.respond(policy, agent.features(policy, transition.after.obs))[1]
        )
        advantage = advantages(
            rewards,
            values,
            next_values,
            transition.terminated,
            transition.truncated,
            settings.gamma,
            settings.gae_lambda,
        )
        log_probability, _ = agent.head.assess(outputs, policy.weights.log_std, rollout.choice)
        samples = Samples(features, rollout.choice, log_probability, advantage, advantage + values, rollout.active)
        return jax.tree.map(lambda column: column.reshape(-1, *column.shape[2:]), samples)

    def _minibatches(self, key: Tree, rows: int) -> Tree:
        """[epochs x minibatches, size]: row numbers, dealt afresh in each epoch.

        Each run of consecutive rows is dealt round the minibatches from a random start. That mixes as well as a
        shuffle, and needs no sort, which on a CPU would take as long as the update.
        """
        epochs, count = self.settings.epochs, self.settings.minibatches
        size = rows // count
        starts = jax.random.randint(key, (epochs, 1, size), 0, count)
        dealt = (starts + jnp.arange(count)[:, None]) % count + count * jnp.arange(size)
        return dealt.reshape(epochs * count, size)
