"""Cutting rollouts into episodes."""

import jax
import numpy as np

from rewardsmith.core.errors import TaskError
from rewardsmith.core.transition import Transition, Tree
from rewardsmith.data.trajectories import Episode


def first_episodes(transitions: Transition, active: Tree, agents: int, limit: int, seed: int) -> list[list[Episode]]:
    """For each environment of a `Trainer.play` with `seed`, the first episode of each agent that took part."""
    return [
        [
            episode._replace(origin=(seed, index))
            for stream in streams
            if (episode := _first_episode(transitions, active, stream, limit))
        ]
        for index, streams in enumerate(np.arange(active.shape[1]).reshape(-1, agents))
    ]


def _first_episode(transitions: Transition, active: Tree, stream: int, limit: int) -> Episode | None:
    """The first episode of one stream of `transitions` [time, stream], or None if its agent never took part.

    One that has not ended within the first `limit` rows is truncated there.
    """
    times = np.flatnonzero(active[:limit, stream])
    ends = np.flatnonzero((transitions.terminated | transitions.truncated)[times, stream])
    times = times[: ends[0] + 1] if ends.size else times
    if not times.size:
        return None
    own = jax.tree.map(lambda leaf: leaf[times, stream], transitions)
    views = jax.tree.map(lambda before, after: np.concatenate([before[:1], after]), own.before, own.after)
    if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves((views.obs, own.task_reward))):
        raise TaskError("the environment gave NaN or infinity as an observation or a reward")
    terminated, truncated = bool(own.terminated[-1]), bool(own.truncated[-1]) or not ends.size
    return Episode(views.obs, own.action, own.task_reward, terminated, truncated, views.info, int(views.agent[0]))
