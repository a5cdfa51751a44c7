"""A run's checkpoint: its state and its curve so far, in one safetensors file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import jax
import numpy as np
import safetensors
import safetensors.numpy

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import FORMAT, check_format, write_atomic
from rewardsmith.core.transition import Tree
from rewardsmith.networks.policy import Policy
from rewardsmith.training.trainer import State

CHECKPOINT = "checkpoint.safetensors"
POLICY = "learner.policy."


@dataclass
class Record:
    """What a run has shown so far. The lists have one entry for each evaluation."""

    steps: list[int] = field(default_factory=list)
    measures: dict[str, list[float]] = field(default_factory=dict)
    components: dict[str, list[float]] = field(default_factory=dict)  # NaN at step 0
    final: dict[str, float] = field(default_factory=dict)  # the measures on more episodes, once the run is over
    cut_short: bool = False
    seconds: float = 0.0
    activation: str = ""  # the one thing about a network that its arrays don't show


def _named(tree: Tree, prefix: str = "") -> dict[str, Tree]:
    leaves = jax.tree.leaves_with_path(tree)
    return {prefix + jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in leaves}


def save(folder: Path, state: State, record: Record) -> None:
    """Replace the checkpoint in `folder`."""
    arrays = {name: np.array(leaf, order="C") for name, leaf in _named(state).items()}
    metadata = {"format": str(FORMAT), "record": json.dumps(asdict(record))}
    write_atomic(folder / CHECKPOINT, safetensors.numpy.save(arrays, metadata))


def _read(folder: Path, with_arrays: bool = True) -> tuple[dict[str, np.ndarray], Record]:
    path = folder / CHECKPOINT
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            check_format(int(metadata["format"]), path)
            names = file.keys() if with_arrays else []
            return {name: file.get_tensor(name) for name in names}, Record(**json.loads(metadata["record"]))
    except (OSError, KeyError, TypeError, ValueError, safetensors.SafetensorError) as error:
        raise RewardsmithError(
            f"the checkpoint {path} is damaged ({error}); delete it to train that run again"
        ) from error


def read_record(folder: Path) -> Record | None:
    """The record in `folder`, if it has a checkpoint."""
    return _read(folder, with_arrays=False)[1] if (folder / CHECKPOINT).exists() else None


def load(folder: Path, like: State) -> tuple[State, Record]:
    """The checkpoint in `folder`, whose state has the structure of `like`."""
    arrays, record = _read(folder)
    return _fill(like, arrays, "", folder), record


def load_policy(folder: Path, like: Policy) -> Policy:
    """Only the policy in `folder`."""
    arrays, record = _read(folder)
    if record.activation != like.weights.actor.activation:
        raise RewardsmithError(f"the policy in {folder} needs --set activation={record.activation}")
    return _fill(like, {name: array for name, array in arrays.items() if name.startswith(POLICY)}, POLICY, folder)


def _fill(like: Tree, arrays: dict[str, np.ndarray], prefix: str, folder: Path) -> Tree:
    wanted = {name: np.shape(leaf) for name, leaf in _named(like, prefix).items()}
    found = {name: array.shape for name, array in arrays.items()}
    if wanted != found:
        name = min(name for name in wanted | found if wanted.get(name) != found.get(name))
        raise RewardsmithError(
            f"the policy in {folder} does not fit this run: {name} has the shape {found.get(name)} there and "
            f"{wanted.get(name)} here. It needs the same spaces, `hidden` and `normalize_obs`"
        )
    return jax.tree.unflatten(jax.tree.structure(like), [arrays[name] for name in wanted])
