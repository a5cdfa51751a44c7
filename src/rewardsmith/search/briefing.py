"""A task in words: what `rewardsmith tasks TASK` prints, and what a model is told."""

from typing import NamedTuple

import jax
import numpy as np

from rewardsmith.core.spaces import leaves
from rewardsmith.core.transition import Tree
from rewardsmith.search.prompts import figure, render
from rewardsmith.search.sample import Sample
from rewardsmith.tasks.captions import describe_groups

LONGEST_LISTED = 48


class Item(NamedTuple):
    """One named thing that a reward may use."""

    name: str
    description: str
    seen: str  # its type, and the values that it took
    of_state: bool = True


def briefing(sample: Sample, *, signals: bool = True, scored: bool = True) -> str:
    """The task, its spaces and its events, with the values seen. `signals` adds what only a program can use."""
    task, transitions = sample.task, sample.transitions
    named = {
        kind: [
            Item(name, quantity.description, _seen(sample.values[name]), quantity.of_state)
            for name, quantity in quantities.items()
        ]
        for kind, quantities in (("signals", task.vocabulary.signals), ("events", task.vocabulary.events))
    }
    info = [
        Item(
            f"info[{key!r}]", "" if entry.present.all() else "missing on some steps", _seen(entry.value[entry.present])
        )
        for key, entry in transitions.after.info.items()
        if entry.present.any() and key not in task.spec.attribute_keys
    ]
    return render(
        "briefing",
        task=task,
        detailed=signals,
        scored=scored,
        origin=sample.origin,
        groups=describe_groups(task.groups) if task.groups else "",
        observation_space=leaves(task.observation_space),
        observation=[Item(name, "", _seen(part)) for name, part in observation_parts(transitions.after.obs)],
        info=info,
        task_reward=_seen(transitions.task_reward),
        steps=len(transitions.task_reward),
        terminations=transitions.terminated.sum(),
        truncations=transitions.truncated.sum(),
        **named,
    )


def observation_parts(obs: Tree) -> list[tuple[str, np.ndarray]]:
    """The arrays of an observation, each named as a program would write it, and short vectors entry by entry."""
    parts = []
    for path, rows in jax.tree.leaves_with_path(obs):
        prefix = "obs" + jax.tree_util.keystr(path)
        listed = rows.ndim == 2 and rows.shape[1] <= LONGEST_LISTED
        parts += [(f"{prefix}[{index}]", column) for index, column in enumerate(rows.T)] if listed else [(prefix, rows)]
    return parts


def _seen(value: Tree) -> str:
    if not isinstance(value, np.ndarray):
        return "(" + "; ".join(_seen(leaf) for leaf in jax.tree.leaves(value)) + ")"
    shape = f" array of shape {value.shape[1:]}" if value.ndim > 1 else ""
    if value.dtype == bool:
        return f"bool{shape}, true {figure(100 * value.mean())}% of the time"
    kind = ("int" if value.dtype.kind in "iu" else "float") + shape
    low, high = figure(value.min()), figure(value.max())
    return f"{kind}, always {low}" if low == high else f"{kind}, from {low} to {high}"
