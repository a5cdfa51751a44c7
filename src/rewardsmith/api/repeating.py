"""`collect --policy DATA`: the same episodes in another form of observation."""

from itertools import chain

import numpy as np

from rewardsmith.api.configuring import Setup
from rewardsmith.core.errors import RewardsmithError
from rewardsmith.data.recording import first_episodes
from rewardsmith.data.trajectories import Dataset, Episode, as_stored
from rewardsmith.training.fused import FusedTrainer
from rewardsmith.training.jobs import trainer_for

WIDTH = 10  # environments that play at once


def repeated(setup: Setup, source: Dataset) -> list[Episode]:
    """The episodes of `source`, played again from their first states and actions."""
    task, teams = setup.task, source.teams()
    trainer = trainer_for(task, setup.settings)
    if not isinstance(trainer, FusedTrainer) or source.task.env != task.name or len(teams[0]) != task.agents:
        raise RewardsmithError(
            f"only a built-in simulator can play episodes again, and only its own; these are of {source.task.env}"
        )
    longest, episodes = max(len(episode.actions) for episode in source.episodes), []
    for start in range(0, len(teams), WIDTH):
        # One shape for all batches compiles once.
        batch = [teams[min(index, len(teams) - 1)] for index in range(start, start + WIDTH)]
        actions = [np.resize(one.actions, (longest, *one.actions.shape[1:])) for team in batch for one in team]
        transitions = trainer.repeat([team[0].origin for team in batch], np.stack(actions, 1))
        played = first_episodes(transitions, np.ones_like(transitions.terminated), task.agents, longest, 0)
        for old, new in zip(chain(*teams[start : start + WIDTH]), chain(*played), strict=False):
            again = new.cut(len(old.rewards))._replace(origin=old.origin)
            episodes.append(as_stored(again, task.observation_space))
            if not _agree(old, again):
                raise RewardsmithError(
                    f"episode {len(episodes):,} went differently when played again. The task needs the settings that "
                    "the data was collected with, but for its form of observation"
                )
    return episodes


def _agree(old: Episode, new: Episode) -> bool:
    """Whether they have the same rewards and the same `info`, as far as both have it."""
    pairs = [
        (old.rewards, new.rewards),
        *((old.info[key].value, new.info[key].value) for key in old.info.keys() & new.info),
    ]
    return all(first.shape == second.shape and np.allclose(first, second, atol=1e-4) for first, second in pairs)
