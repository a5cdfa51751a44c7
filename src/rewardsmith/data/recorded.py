"""`--data`: the spaces and some episodes of a Minari data set, from `collect` or from anywhere else."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from gymnasium import spaces

from rewardsmith.core.spaces import leaves, narrow, numeric_entries, stack
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.core.transition import Entry, Transition, Tree
from rewardsmith.data.storage import opened
from rewardsmith.data.trajectories import Episode, read_episodes
from rewardsmith.data.vetting import vetted_episodes
from rewardsmith.tasks.teams import Group

MOST_STEPS, MOST_NUMBERS = 50_000, 2**25
LONGEST_EPISODE = 5_000


class Recording(NamedTuple):
    """`task` is None unless `collect` made it."""

    task: TaskSpec | None
    observation_space: spaces.Space
    action_space: spaces.Space
    groups: tuple[Group, ...]
    episodes: list[Episode]


def read_recording(path: Path) -> Recording:
    """The data set in `path`, with episodes from all through it, up to the limits. Nothing it names is imported."""
    with opened(path) as storage:
        observation_space, action_space = storage.minari.observation_space, storage.minari.action_space
        if not isinstance(action_space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete):
            raise ValueError(f"its action space is {action_space}")
        layout = leaves(observation_space)
        size = sum(int(np.prod(space.shape)) for space in jax.tree.leaves(layout))
        left, episodes = max(8, min(MOST_STEPS, MOST_NUMBERS // size)), []
        order = np.random.default_rng(0).permutation(storage.minari.total_episodes).tolist()
        foreign = (_foreign(arrays, layout) for arrays in vetted_episodes(storage.minari, order))
        for episode in read_episodes(storage, order) if storage.task else foreign:
            episodes.append(episode.cut(min(left, LONGEST_EPISODE)))
            if not (left := left - len(episodes[-1].rewards)):
                break
    return Recording(storage.task, observation_space, action_space, storage.groups, _same_info(episodes))


def read_transitions(path: Path) -> list[Transition]:
    """The episodes of `read_recording`."""
    return [episode.transitions() for episode in read_recording(path).episodes]


def _foreign(arrays: Mapping[str, Any], layout: Tree) -> Episode:
    rewards = np.asarray(arrays["rewards"], np.float32)
    steps, obs = len(rewards), _arrays(layout, arrays["observations"], len(rewards) + 1)
    if len(actions := arrays["actions"]) != steps:
        raise ValueError("an episode's arrays differ in length")
    info = {}
    for key, values in numeric_entries(arrays["infos"] or {}).items():
        # Some data sets have no `info` for the reset.
        if values.ndim and (absent := steps + 1 - len(values)) in (0, 1):
            info[key] = Entry(np.concatenate([np.zeros_like(values[:absent]), values]), np.arange(steps + 1) >= absent)
    terminated = bool(arrays["terminations"][-1])
    truncated = bool(arrays["truncations"][-1]) or not terminated
    return Episode(obs, actions.astype(narrow(actions.dtype)), rewards, terminated, truncated, info, 0)


def _arrays(layout: Tree, stored: Tree, rows: int) -> Tree:
    if isinstance(layout, dict):
        return {key: _arrays(part, stored[key], rows) for key, part in layout.items()}
    if isinstance(layout, tuple):
        return tuple(_arrays(part, stored[index], rows) for index, part in enumerate(layout))
    if len(stored) != rows:
        raise ValueError("an episode's arrays differ in length")
    return stack(layout, stored)


def _same_info(episodes: list[Episode]) -> list[Episode]:
    """An entry that an episode lacks, or has in another shape than usual, is marked as missing there."""
    samples = {key: entry.value[0] for episode in episodes for key, entry in episode.info.items()}

    def entry(episode: Episode, key: str) -> Entry:
        rows, found = len(episode.rewards) + 1, episode.info.get(key)
        if found is not None and found.value.shape[1:] == samples[key].shape:
            return found
        return Entry(np.zeros((rows, *samples[key].shape), samples[key].dtype), np.zeros(rows, bool))

    return [episode._replace(info={key: entry(episode, key) for key in samples}) for episode in episodes]
