"""Episodes that wait for the rest of their data set. Minari's files take far longer to write."""

from pathlib import Path

import jax
import numpy as np
import safetensors.numpy
from gymnasium import spaces

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import FORMAT, check_format, read_bytes, write_atomic
from rewardsmith.core.spaces import leaves
from rewardsmith.core.transition import Entry
from rewardsmith.data.trajectories import Episode

VALUE, PRESENT = "value of ", "presence of "


def write_snapshot(path: Path, episodes: list[Episode]) -> None:
    """One file, in which each array holds its part of all `episodes`, end to end."""
    tables = [(one.obs, one.actions, one.rewards, one.info) for one in episodes]
    *arrays, info = jax.tree.map(lambda *parts: np.concatenate(parts), *tables)
    facts = [(len(one.rewards), one.terminated, one.truncated, one.agent, *one.origin) for one in episodes]
    named = {str(index): array for index, array in enumerate(jax.tree.leaves(arrays))}
    for key, entry in info.items():
        named |= {VALUE + key: entry.value, PRESENT + key: entry.present}
    write_atomic(path, safetensors.numpy.save(named | {"format": np.array(FORMAT), "episodes": np.array(facts)}))


def read_snapshot(path: Path, observation_space: spaces.Space) -> list[Episode]:
    """The episodes that `write_snapshot` was given."""
    parts, structure = jax.tree.flatten((leaves(observation_space), "actions", "rewards"))
    try:
        named = safetensors.numpy.load(read_bytes(path))
        check_format(named["format"].item(), path)
        obs, actions, rewards = jax.tree.unflatten(structure, [named[str(index)] for index in range(len(parts))])
        keys = sorted(name.removeprefix(VALUE) for name in named if name.startswith(VALUE))
        views, facts = (obs, {key: Entry(named[VALUE + key], named[PRESENT + key]) for key in keys}), named["episodes"]
    except (safetensors.SafetensorError, KeyError) as error:
        raise RewardsmithError(f"{path} is damaged; delete {path.parent}, and run the command again") from error
    episodes, start = [], 0
    for earlier, (length, terminated, truncated, agent, seed, environment) in enumerate(facts.tolist()):
        steps, moments = slice(start, start + length), slice(start + earlier, start + earlier + length + 1)
        seen, info = jax.tree.map(lambda leaf, rows=moments: leaf[rows], views)
        flags = bool(terminated), bool(truncated)
        episodes.append(Episode(seen, actions[steps], rewards[steps], *flags, info, agent, (seed, environment)))
        start += length
    return episodes
