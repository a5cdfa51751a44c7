"""A clip in words and figures, for a language model."""

from collections.abc import Sequence

import jax
import numpy as np

from rewardsmith.core.transition import Transition, Tree
from rewardsmith.preferences.clips import Clips
from rewardsmith.rewards.signals import Scope
from rewardsmith.search.briefing import observation_parts

MOMENTS, FEW_MOMENTS = 8, 3
LONGEST_VECTOR = 4


def narrate(clips: Clips, places: Sequence[int], brief: bool = False) -> list[str]:
    """For each clip, a line for each of its first agent's signals, or else for its observation, at a few steps."""
    vocabulary = clips.task.vocabulary

    @jax.jit
    @jax.vmap
    def signals(transition: Transition) -> dict[str, Tree]:
        scope = Scope(vocabulary, transition)
        return {name: scope[name] for name in vocabulary.signals}

    texts = []
    for place in places:
        episode = clips.clips[place][0]
        times = np.linspace(0, len(episode.rewards) - 1, FEW_MOMENTS if brief else MOMENTS).astype(int)
        moments = jax.tree.map(lambda leaf, times=times: leaf[times], episode.transitions())
        values = jax.device_get(signals(moments))
        named = [(name, values[name]) for name in vocabulary.signals] or observation_parts(moments.after.obs)
        actions = [("action", moments.action)]
        if clips.task.groups:
            team = clips.clips[place]
            actions = [(f"action of agent {one.agent}", one.actions[times[times < len(one.actions)]]) for one in team]
        rows = [("step", times + 1), *named, *actions]
        lines = [f"{name}: {', '.join(map(_figure, row))}" for name, row in rows if _is_short(row)]
        if len(lines) <= 1 + len(actions):
            lines += clips.task.captioner.states(moments.after.obs)
        ending = "terminated" if episode.terminated else "ran out of time"
        texts.append("\n".join([f"An episode that {ending} after {len(episode.rewards)} steps.", *lines]))
    return texts


def _is_short(row: Tree) -> bool:
    return isinstance(row, np.ndarray) and row[:1].size <= LONGEST_VECTOR


def _figure(value: np.ndarray) -> str:
    """To a millimetre, where the unit is a metre, so that rounding noise near 0 is not shown."""
    figures = [
        f"{float(f'{entry:.3g}') if abs(entry) < 1000 else entry:z.3f}".rstrip("0").rstrip(".")
        for entry in np.ravel(value).astype(float)
    ]
    return figures[0] if len(figures) == 1 else f"({' '.join(figures)})"
