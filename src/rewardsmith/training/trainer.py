"""What fused and host training share: paying a rollout its reward, and learning from it."""

import abc
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from PIL.Image import Image

from rewardsmith.core.transition import Tree, View
from rewardsmith.networks.half import HalfAgent
from rewardsmith.networks.policy import Agent, Policy
from rewardsmith.networks.soft import SoftAgent
from rewardsmith.rewards.interface import RewardFunction
from rewardsmith.tasks.task import Task
from rewardsmith.training.bonuses import catalogue
from rewardsmith.training.bonuses.bonus import COMPONENT
from rewardsmith.training.evaluation import Evaluation, episode_limit
from rewardsmith.training.experience import Rollout, mean
from rewardsmith.training.ppo import PPO, Learner
from rewardsmith.training.sac import SAC, SoftLearner
from rewardsmith.training.settings import Settings
from rewardsmith.training.teams import TeamAgent, TeamPPO, split

TRAINING, EVALUATION, PLAY = 0, 1, 2  # each has randomness of its own
ALGORITHMS: dict[str, tuple[Any, Any]] = {"ppo": (Agent, PPO), "sac": (SoftAgent, SAC)}


class State(NamedTuple):
    """All that a checkpoint holds. With it, a run goes on exactly as if it had never stopped."""

    learner: Learner | SoftLearner
    key: Tree
    updates: Tree  # done so far
    rewards: Tree  # the reward's state in each stream
    envs: Tree  # the simulators' states; empty for host environments
    bonus: Tree = ()  # the exploration bonus's networks and memory


class Log(NamedTuple):
    """What some updates showed. Statistics are sums over those updates, and trouble is the worst."""

    components: dict[str, Tree]
    learner: dict[str, Tree]
    faults: dict[str, Tree]
    environment_broke: Tree  # it gave NaN or infinity
    reward_broke: Tree

    def merge(self, other: "Log") -> "Log":
        """Both logs as one. It works on NumPy arrays without calling JAX."""
        sums = jax.tree.map(lambda first, second: first + second, self[:2], other[:2])
        worst = jax.tree.map(lambda first, second: first + second * (first == 0), self[2:], other[2:])
        return Log(*sums, *worst)


class Run(NamedTuple):
    """The part of a job that compiled code takes as data."""

    state: Any  # a `State`
    function: RewardFunction
    total_updates: Tree
    bonus_weight: Tree = 0.0


def is_finite(tree: Tree, active: Tree) -> Tree:
    """For each entry of `active`, whether it is inactive or all its values in `tree` are finite."""
    finite = [jnp.isfinite(leaf).reshape(*active.shape, -1).all(-1) for leaf in jax.tree.leaves(tree)]
    return ~active | jnp.stack(finite).all(0)


def held(noise: Tree) -> Tree:
    """`noise` [time, stream, ...] with the streams keeping each draw for 1, 2, 4 and so on up to 32 steps.

    Random actions that are held reach much more of an environment than ones that change at every step.
    """
    time, stream = np.ogrid[: noise.shape[0], : noise.shape[1]]
    return noise[time - time % 2 ** (stream % 6), stream]


class Trainer(abc.ABC):
    """Trains and evaluates on one task with one set of settings. It takes runs in lists, to be free to batch them."""

    def __init__(self, task: Task, settings: Settings) -> None:
        self.task, self.settings = task, settings
        agent, algorithm = ALGORITHMS[settings.algo]
        if settings.half_precision and settings.algo == "ppo" and not settings.convolutions:
            agent = HalfAgent
        self.agent: Any
        if task.groups:
            self.agent, algorithm = TeamAgent(task, settings), TeamPPO
        else:
            self.agent = agent(task.observation_space, task.action_space, settings.one_hot)
        self.algorithm = algorithm(self.agent, settings)
        self.streams = settings.envs * task.agents
        self.episode_limit = episode_limit(task, settings)
        self.bonus = catalogue.build(task, settings)

    def new_policy(self, seed: int) -> Policy:
        """An untrained policy."""
        settings, rng = self.settings, np.random.default_rng(seed)
        return self.agent.init(
            settings.hidden,
            settings.activation,
            settings.normalize_obs,
            rng=rng,
            convolutions=settings.layers,
            shared=settings.shared,
        )

    def untrained_policy(self, seed: int) -> Policy:
        """A policy with random weights and habits of its own, where a new one's actions are all close to uniform."""
        policy, rng = self.new_policy(seed), np.random.default_rng(seed)
        for weights, _, _ in split(policy):
            actor = weights.actor
            actor.weights[-1] *= 100 * rng.uniform(0.2, 2)
            actor.biases[-1] += rng.normal(0, 0.5, actor.biases[-1].shape)
            weights.log_std[:] = rng.uniform(-1.5, 0)
        return policy

    @abc.abstractmethod
    def start(self, policy: Policy, function: RewardFunction, seed: int) -> State:
        """The state before the first update."""

    @abc.abstractmethod
    def advance(self, runs: Sequence[Run], updates: int, resumed: bool) -> list[tuple[State, Log]]:
        """Make some updates. `resumed` says that the runs stand at their start or at a checkpoint."""

    @abc.abstractmethod
    def evaluate(
        self, policies: Sequence[Policy], seeds: Sequence[int], episodes: int, point: int = 0
    ) -> list[Evaluation]:
        """Each policy's measures, on episodes that training does not see and that are the same for every reward.

        A trainer that can afford few episodes draws new ones for each `point` of a curve, so that their luck averages
        out over it.
        """

    @abc.abstractmethod
    def wander(self, steps: int, info_keys: frozenset[str] | None) -> Rollout:
        """`steps` random actions, `held`, in each stream. `info_keys` is as in `RewardFunction`."""

    @abc.abstractmethod
    def play(self, policy: Policy, envs: int, steps: int, seed: int, info_keys: frozenset[str] | None) -> Rollout:
        """`policy` in `envs` environments from their reset, for `steps` steps or until each has ended an episode."""

    @abc.abstractmethod
    def film(self, policy: Policy, frames: int) -> list[Image]:
        """Pictures of the policy at work, on episodes that are the same for every policy."""

    @abc.abstractmethod
    def reenact(self, origin: tuple[int, int], actions: Tree, every: int) -> tuple[list[Image], Tree]:
        """Play an episode of `play` again from its `actions` [time, agent]. `origin` is as in `Episode`.

        Gives a picture before every `every`-th step and after the last, and the observations [agent] at the end.
        """

    def _state(self, policy: Policy, function: RewardFunction, key: Tree, first: View, envs: Tree) -> State:
        rewards = jax.vmap(lambda view: function.init(view))(first)
        bonus = self.bonus.init(key, self.streams, self.episode_limit) if self.bonus else ()
        return State(self.algorithm.init(policy, self.streams), key, jnp.int32(0), rewards, envs, bonus)

    def learn(self, run: Run, rollout: Rollout) -> tuple[State, Log]:
        """One update."""
        state, transition, active = run.state, rollout.transition, rollout.active
        reward_states, payment = run.function.pay(state.rewards, transition)
        scale = self.settings.reward_scale
        rewards = scale * run.function.total(transition.task_reward, payment.value)
        key, update_key = jax.random.split(state.key)
        remaining = 1 - state.updates / run.total_updates
        components, bonus = {name: mean(paid, active) for name, paid in payment.components.items()}, state.bonus
        if self.bonus:
            # The bonus fades, so that the run ends on the task's own objective.
            bonus, extra, components[COMPONENT] = self.bonus.pay(bonus, rollout, scale * remaining * run.bonus_weight)
            rewards += extra
        learner, statistics = self.algorithm.update(state.learner, rollout, rewards, remaining, update_key)
        statistics |= {"reward": mean(rewards, active), "task_reward": mean(transition.task_reward, active)}
        log = Log(
            components=components,
            learner=statistics,
            faults={origin: jnp.where(active, code, 0).max() for origin, code in payment.faults.items()},
            environment_broke=~is_finite((transition.after.obs, transition.task_reward), active).all(),
            reward_broke=~is_finite(rewards, active).all(),
        )
        return State(learner, key, state.updates + 1, reward_states, state.envs, bonus), log
