"""Episodes in memory, and on disk as a Minari data set."""

import itertools
import os
import re
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import jax
import numpy as np
from gymnasium import spaces

from rewardsmith.core.errors import RewardsmithError, require
from rewardsmith.core.files import check_room
from rewardsmith.core.spaces import is_picture, leaves, narrow
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.core.transition import Entry, Transition, Tree, View
from rewardsmith.data.storage import STORAGE, Storage, minari_storage, opened, own_metadata
from rewardsmith.data.vetting import vetted_episodes
from rewardsmith.tasks.teams import Group

PRESENT = ":present"
"""Minari's `infos` have no missing values, so a mask with this suffix goes beside an entry that has some."""


class Episode(NamedTuple):
    """One agent's episode of T steps, in NumPy arrays."""

    obs: Tree  # [T + 1, ...]
    actions: Tree  # [T, ...]
    rewards: Tree  # [T]: the task's own
    terminated: bool
    truncated: bool
    info: dict[str, Entry]  # [T + 1, ...]
    agent: int
    origin: tuple[int, int] = (0, 0)  # the seed of its `Trainer.play` and its environment there, which a team shares

    def cut(self, steps: int) -> "Episode":
        """Its first `steps` steps, truncated there if it went on."""
        if steps >= len(self.rewards):
            return self
        obs, info = jax.tree.map(lambda leaf: leaf[: steps + 1], (self.obs, self.info))
        return Episode(obs, self.actions[:steps], self.rewards[:steps], False, True, info, self.agent, self.origin)

    def transitions(self) -> Transition:
        """One row for each step."""
        steps = np.arange(len(self.rewards) + 1, dtype=np.int32)
        views = View(self.obs, self.info, steps, np.full_like(steps, self.agent))
        before, after = jax.tree.map(lambda leaf: leaf[:-1], views), jax.tree.map(lambda leaf: leaf[1:], views)
        last = after.step == len(self.rewards)
        return Transition(before, self.actions, after, self.rewards, last & self.terminated, last & self.truncated)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Episodes of one task. All have the same `info` keys."""

    task: TaskSpec
    episodes: list[Episode]

    def transitions(self) -> Transition:
        """One row for each step, with the episodes in order."""
        return jax.tree.map(lambda *parts: np.concatenate(parts), *(one.transitions() for one in self.episodes))

    def teams(self) -> list[list[Episode]]:
        """The episodes that were played together in one environment, in order. With one agent, each stands alone."""
        return [list(team) for _, team in itertools.groupby(self.episodes, lambda episode: episode.origin)]


def has_dataset(path: str | Path) -> bool:
    """Whether something stands where `write_dataset` would write."""
    return os.path.lexists(Path(path) / STORAGE)


def write_dataset(
    path: str | Path,
    dataset: Dataset,
    observation_space: spaces.Space,
    action_space: spaces.Space,
    policy: str = "",
    groups: Sequence[Group] = (),
) -> None:
    """Write `dataset` into the folder `path`, wholly or not at all. `policy` says what acted."""
    minari, folder = require("minari", "data"), Path(path).absolute()
    if has_dataset(folder):
        raise RewardsmithError(f"{folder / STORAGE} exists and would be lost; choose another folder")
    if not dataset.episodes:
        raise RewardsmithError(f"there are no episodes to write to {path}")
    layout = leaves(observation_space)
    partial = folder / f".{STORAGE}.{uuid.uuid4().hex}.partial"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # HDF5 can crash the process after a write that fails. It takes up to 4 kB for each array.
        check_room(
            folder, sum(np.asarray(leaf).nbytes + 4096 for leaf in jax.tree.leaves(dataset.episodes)), "the episodes"
        )
        # Minari would otherwise store images as JPEG, which changes them.
        storage = minari_storage().new(partial, _space(layout), action_space, jpeg_encoding=False)
        storage.update_episodes(_buffer(episode, layout, action_space) for episode in dataset.episodes)
        storage.update_episode_metadata(
            {"agent": episode.agent, "origin": list(episode.origin)} for episode in dataset.episodes
        )
        name = re.sub(r"[^\w-]+", "-", folder.name)
        storage.update_metadata(
            {
                "dataset_id": name if re.search(r".-v\d+$", name) else f"{name}-v0",
                "minari_version": minari.__version__,
                "algorithm_name": policy,
                **own_metadata(dataset.task, groups),
            }
        )
        for file in partial.iterdir():
            with file.open("r+b") as written:
                os.fsync(written.fileno())
        partial.rename(folder / STORAGE)
    except (OSError, RuntimeError) as error:
        raise RewardsmithError(f"cannot write {path}: {getattr(error, 'strerror', None) or error}") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def read_dataset(path: str | Path) -> Dataset:
    """The data set in the folder `path`. Nothing that it names is imported or run."""
    with opened(Path(path)) as storage:
        if storage.task is None:
            raise RewardsmithError(f"{path} names no task: the data set was not written by `rewardsmith collect`")
        return Dataset(storage.task, list(read_episodes(storage, range(storage.minari.total_episodes))))


def read_episodes(storage: Storage, numbers: Sequence[int]) -> Iterator[Episode]:
    """Some episodes that `write_dataset` wrote, each read only when it is asked for."""
    shapes = set()
    stored = vetted_episodes(storage.minari, numbers), storage.minari.get_episode_metadata(numbers)
    for episode in map(_episode, *stored):
        shapes.add(str(_shapes(episode)))
        if len(shapes) > 1:
            raise ValueError("its episodes differ in shape")
        yield episode


def as_stored(episode: Episode, observation_space: spaces.Space) -> Episode:
    """`episode` with the types that it has once it is written and read again."""
    obs, info = _narrowed((_typed(leaves(observation_space), episode.obs), episode.info))
    return episode._replace(obs=obs, info=info)


def _typed(layout: Tree, obs: Tree) -> Tree:
    return jax.tree.map(lambda space, leaf: np.asarray(leaf, space.dtype), layout, obs)


def _narrowed(tree: Tree) -> Tree:
    return jax.tree.map(
        lambda leaf: leaf if is_picture(leaf.shape[1:], leaf.dtype) else leaf.astype(narrow(leaf.dtype), copy=False),
        tree,
    )


def _space(layout: Tree) -> spaces.Space:
    if isinstance(layout, dict):
        return spaces.Dict({key: _space(part) for key, part in layout.items()})
    return spaces.Tuple(map(_space, layout)) if isinstance(layout, tuple) else layout


def _buffer(episode: Episode, layout: Tree, action_space: spaces.Space) -> Any:
    # HDF5 reads a slash in a name as a folder.
    infos = {quote(key, safe=" "): entry.value for key, entry in episode.info.items()}
    infos |= {quote(key, safe=" ") + PRESENT: mask for key, (_, mask) in episode.info.items() if not np.all(mask)}
    last = np.arange(1, len(episode.rewards) + 1) == len(episode.rewards)
    return require("minari.data_collector", "data").EpisodeBuffer(
        observations=_typed(layout, episode.obs),
        actions=np.asarray(episode.actions, action_space.dtype),
        rewards=np.asarray(episode.rewards),
        terminations=last & episode.terminated,
        truncations=last & episode.truncated,
        infos=infos,
    )


def _episode(arrays: Mapping[str, Any], labels: Mapping[str, Any]) -> Episode:
    obs, actions, infos = _narrowed((arrays["observations"], arrays["actions"], arrays["infos"] or {}))
    rewards = np.asarray(arrays["rewards"], np.float32)
    info = {
        unquote(key): Entry(value, infos.get(key + PRESENT, np.ones(len(value), bool)))
        for key, value in infos.items()
        if not key.endswith(PRESENT)
    }
    if {len(actions), *(len(leaf) - 1 for leaf in jax.tree.leaves((obs, info)))} != {len(rewards)}:
        raise ValueError("an episode's arrays differ in length")
    flags = bool(arrays["terminations"][-1]), bool(arrays["truncations"][-1])
    seed, environment = map(int, labels["origin"])
    return Episode(obs, actions, rewards, *flags, info, int(labels["agent"]), (seed, environment))


def _shapes(episode: Episode) -> Tree:
    return jax.tree.map(lambda leaf: leaf.shape[1:], (episode.obs, episode.actions, episode.rewards, episode.info))
