"""A policy for each group of agents, each learnt by its own PPO from its own agents' streams."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.transition import Tree
from rewardsmith.networks.layers import MLP
from rewardsmith.networks.policy import Agent, Policy, Weights
from rewardsmith.tasks.task import Task
from rewardsmith.training.experience import Rollout
from rewardsmith.training.ppo import PPO, Learner
from rewardsmith.training.settings import Settings


class TeamWeights(NamedTuple):
    """In place of `Weights`. The other fields of such a `Policy` are tuples too."""

    groups: tuple[Weights, ...]

    @property
    def actor(self) -> MLP:
        """The first group's, whose activation all share."""
        return self.groups[0].actor


def split(policy: Any) -> list[Policy]:
    """Each group's policy."""
    if not isinstance(policy.weights, TeamWeights):
        return [policy]
    return [Policy(*parts) for parts in zip(policy.weights.groups, *policy[1:], strict=True)]


def _join(policies: Any) -> Policy:
    weights, *moments = zip(*policies, strict=True)
    return Policy._make([TeamWeights(weights), *moments])


class TeamAgent:
    """An `Agent` for each group. It reads only its own group's entry of the observation."""

    def __init__(self, task: Task, settings: Settings) -> None:
        if settings.algo != "ppo":
            raise RewardsmithError(f"the agents of {task.name} have different spaces, which needs --algo ppo")
        self.task = task
        self.members = [Agent(group.observation_space, group.action_space, settings.one_hot) for group in task.groups]

    def init(self, *args: Any, **kwargs: Any) -> Policy:
        """As in `Agent`."""
        return _join(member.init(*args, **kwargs) for member in self.members)


class TeamPPO:
    """As `PPO`. A rollout's `choice` is a tuple, with each group's on that group's streams alone."""

    def __init__(self, agent: TeamAgent, settings: Settings) -> None:
        self.task, self.members = agent.task, [PPO(member, settings) for member in agent.members]

    def init(self, policy: Policy, streams: int) -> Learner:
        """A learner that starts from `policy`."""
        counts = [len(group.streams(streams, self.task.agents)) for group in self.task.groups]
        return _join_learners(list(map(PPO.init, self.members, split(policy), counts)))

    def finished(self, learner: Learner) -> Learner:
        """What is worth storing when the run is over."""
        return learner

    def update(
        self, learner: Learner, rollout: Rollout, rewards: Tree, remaining: Tree, key: Tree
    ) -> tuple[Learner, dict[str, Tree]]:
        """One update of every group. Statistics are means over the groups."""
        learners = list(map(Learner, split(learner.policy), *learner[1:]))

        def learn(index: int) -> tuple[Learner, dict[str, Tree]]:
            group = self.task.groups[index]
            rows = group.streams(rewards.shape[1], self.task.agents)
            step, active = jax.tree.map(lambda leaf: leaf[:, rows], (rollout.transition, rollout.active))
            before, after = (view._replace(obs=view.obs[group.name]) for view in (step.before, step.after))
            own = Rollout(step._replace(before=before, after=after), rollout.choice[index], active)
            own_key = jax.random.fold_in(key, index)
            return self.members[index].update(learners[index], own, rewards[:, rows], remaining, own_key)

        updated, statistics = zip(*map(learn, range(len(learners))), strict=True)
        return _join_learners(updated), jax.tree.map(lambda *values: jnp.stack(values).mean(), *statistics)


def _join_learners(learners: Any) -> Learner:
    policies, optimizers, returns = zip(*learners, strict=True)
    return Learner(_join(policies), optimizers, returns)
