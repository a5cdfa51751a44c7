"""Soft Actor-Critic with a learnt temperature (Haarnoja et al., 2018). Agents are streams that share weights."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.transition import Tree
from rewardsmith.networks.features import flat_size
from rewardsmith.networks.layers import MLP
from rewardsmith.networks.policy import Policy
from rewardsmith.networks.soft import SoftAgent, values
from rewardsmith.training.experience import Rollout, reward_unit, see_observations, see_returns
from rewardsmith.training.replay import Replay
from rewardsmith.training.settings import Settings

Critics = tuple[MLP, MLP]
LARGEST_BUFFER = 4 * 10**9  # bytes
STATISTICS = ("value_loss", "entropy", "temperature")


class Row(NamedTuple):
    """A transition in the replay buffer. It is normalised when it is drawn, by the statistics of that time."""

    obs: Tree
    choice: Tree
    reward: Tree
    next_obs: Tree
    goes_on: Tree  # 0 after termination, and 1 otherwise, so that a truncated episode bootstraps


class Descent(NamedTuple):
    """What one gradient step changes."""

    actor: MLP
    critics: Critics
    log_temperature: Tree
    targets: Critics
    optimizers: tuple[optax.OptState, optax.OptState]  # of the actor with the temperature, and of the critics


class SoftLearner(NamedTuple):
    """What SAC carries from one update to the next."""

    policy: Policy
    log_temperature: Tree
    targets: Critics
    optimizers: tuple[optax.OptState, optax.OptState]
    returns: Tree  # [stream]: the running discounted return, for reward normalisation
    replay: Replay


class SAC:
    """Pure functions, for the caller to compile."""

    def __init__(self, agent: SoftAgent, settings: Settings) -> None:
        self.agent, self.settings = agent, settings
        self.optimizer = optax.flatten(optax.scale_by_adam())
        self.inputs = flat_size(agent.observation_space, agent.one_hot)
        if (fitting := LARGEST_BUFFER // (4 * (2 * self.inputs + agent.head.size + 2))) < settings.buffer_size:
            raise RewardsmithError(
                f"the replay buffer would pass {LARGEST_BUFFER / 1e9:g} GB; --set buffer_size={fitting} or less"
            )

    def init(self, policy: Policy, streams: int) -> SoftLearner:
        """A learner that starts from `policy`, with an empty buffer."""
        weights, log_temperature = policy.weights, jnp.log(jnp.float32(self.settings.temperature))
        optimizers = self.optimizer.init((weights.actor, log_temperature)), self.optimizer.init(weights.critics)
        obs = np.zeros(self.inputs)
        capacity = max(self.settings.buffer_size, streams * self.settings.rollout_steps)
        replay = Replay.empty(Row(obs, np.zeros(self.agent.head.size), 0.0, obs, 0.0), capacity)
        targets = jax.tree.map(jnp.copy, weights.critics)
        return SoftLearner(policy, log_temperature, targets, optimizers, jnp.zeros(streams), replay)

    def finished(self, learner: SoftLearner) -> SoftLearner:
        """What is worth storing when the run is over: the buffer is most of a checkpoint."""
        return learner._replace(replay=Replay((), learner.replay.added))

    def update(
        self, learner: SoftLearner, rollout: Rollout, rewards: Tree, remaining: Tree, key: Tree
    ) -> tuple[SoftLearner, dict[str, Tree]]:
        """Store `rollout`, with `rewards` in place of the task's, and then learn from the buffer."""
        settings, transition, policy = self.settings, rollout.transition, learner.policy
        rewards, returns = jnp.where(rollout.active, rewards, 0.0), learner.returns
        if settings.normalize_reward:
            policy, returns = see_returns(policy, returns, rollout, rewards, settings.gamma)
        policy = see_observations(self.agent, policy, rollout)
        obs, next_obs = (self.agent.flatten(view.obs) for view in (transition.before, transition.after))
        rows = Row(obs, rollout.choice, rewards, next_obs, 1.0 - transition.terminated)
        replay = learner.replay.add(
            jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), rows), rollout.active.ravel()
        )

        steps = max(1, round(settings.updates_per_step * settings.batch))
        place_key, noise_key = jax.random.split(key)
        places = replay.places(place_key, (steps, settings.replay_batch))
        noise = self.agent.head.noise(noise_key, (steps, 2, settings.replay_batch))
        rate = settings.learning_rate * (remaining if settings.anneal else 1.0)

        def step(index: Tree, carry: tuple[Descent, Tree]) -> tuple[Descent, Tree]:
            descent, statistics = self._descend(carry[0], policy, replay.take(places[index]), noise[index], rate)
            return descent, carry[1] + statistics / steps

        weights = policy.weights
        first = Descent(weights.actor, weights.critics, learner.log_temperature, learner.targets, learner.optimizers)
        warm = replay.added >= min(settings.learning_starts, replay.capacity)
        last, statistics = jax.lax.fori_loop(0, steps * warm, step, (first, jnp.zeros(len(STATISTICS))))
        policy = policy._replace(weights=weights._replace(actor=last.actor, critics=last.critics))
        learner = SoftLearner(policy, last.log_temperature, last.targets, last.optimizers, returns, replay)
        return learner, dict(zip(STATISTICS, statistics, strict=True))

    def _descend(self, now: Descent, policy: Policy, rows: Row, noise: Tree, rate: Tree) -> tuple[Descent, Tree]:
        """One step for the critics, and then one for the actor and the temperature."""
        settings, head, log_std = self.settings, self.agent.head, policy.weights.log_std
        features, next_features = (self.agent.standardize(policy, obs) for obs in (rows.obs, rows.next_obs))
        reward = rows.reward * reward_unit(policy) if settings.normalize_reward else rows.reward
        temperature = jnp.exp(now.log_temperature)
        next_choice, next_log_density = head.sample(now.actor(next_features), log_std, noise[0])
        next_value = values(now.targets, next_features, next_choice).min(0) - temperature * next_log_density
        target = reward + settings.gamma * rows.goes_on * next_value

        def critic_loss(critics: Critics) -> Tree:
            return 0.5 * ((values(critics, features, rows.choice) - target[None]) ** 2).mean(1).sum()

        value_loss, gradients = jax.value_and_grad(critic_loss)(now.critics)
        critics, critic_optimizer = self._apply(now.critics, gradients, now.optimizers[1], rate)

        def actor_loss(both: tuple[MLP, Tree]) -> tuple[Tree, Tree]:
            actor, log_temperature = both
            choice, log_density = head.sample(actor(features), log_std, noise[1])
            entropy = -log_density.mean()
            gain = values(critics, features, choice).min(0).mean() + temperature * entropy
            # The temperature falls while the entropy is above its target, which is -1 for each action.
            return log_temperature * (jax.lax.stop_gradient(entropy) + head.size) - gain, entropy

        both = now.actor, now.log_temperature
        gradients, entropy = jax.grad(actor_loss, has_aux=True)(both)
        (actor, log_temperature), actor_optimizer = self._apply(both, gradients, now.optimizers[0], rate)
        targets = optax.incremental_update(critics, now.targets, settings.tau)
        after = Descent(actor, critics, log_temperature, targets, (actor_optimizer, critic_optimizer))
        return after, jnp.stack([value_loss, entropy, temperature])

    def _apply(self, weights: Tree, gradients: Tree, optimizer: optax.OptState, rate: Tree) -> tuple[Tree, Tree]:
        direction, optimizer = self.optimizer.update(gradients, optimizer)
        return jax.tree.map(lambda weight, step: weight - rate * step, weights, direction), optimizer
