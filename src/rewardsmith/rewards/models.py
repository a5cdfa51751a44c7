"""Rewards that are a fitted network: a folder with its weights, and a record of all else."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import jax
import numpy as np
import safetensors.numpy
from gymnasium import spaces
from pydantic import PositiveFloat, model_validator

from rewardsmith.core.errors import RewardError, RewardsmithError
from rewardsmith.core.files import FORMAT, check_format, digest, read_bytes, write_atomic
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.core.validation import Strict, validate
from rewardsmith.networks.scorers import Architecture, Scorer
from rewardsmith.rewards.interface import RewardFunction
from rewardsmith.rewards.model_functions import CountedBonus, GoalBonus, ModelPotential, PooledReward
from rewardsmith.rewards.signals import Vocabulary

RECORD, WEIGHTS = "model.json", "weights.safetensors"

Figures = dict[str, int | float | str]

_DESCRIPTIONS = {
    "pref": "A potential: a Preference Transformer, fitted to a language model's preferences between segments.",
    "goal": "A potential: how near a state is to the goals that a language model suggested, distilled into a network.",
    "proxy": "A whole reward: a network that scores episodes, fitted to preferences between them.",
    "motif": "A bonus (Motif): a network fitted to a language model's preferences between states, over visit counts.",
    "ellm": "A bonus (ELLM): each goal that a language model suggested pays once an episode, as a network tells it.",
}


class ModelRecord(Strict):
    """The content of `model.json`. With z = (output - mean) / spread, a potential is scale x z + offset."""

    method: Literal["pref", "goal", "motif", "ellm", "proxy"]
    task: TaskSpec
    scale: float = 1.0
    offset: float = 0.0
    mean: float = 0.0
    spread: PositiveFloat = 1.0
    threshold: float = 0.0  # on z for motif, and on the similarity for goal and ellm
    figures: Figures = {}  # how it was made, and how well it fits
    architecture: Architecture
    payouts: dict[str, float] = {}  # ellm: the goal of each output after the first, and what it pays
    library: dict[str, tuple[str, ...]] = {}  # goal and ellm: the goals suggested for each caption

    @model_validator(mode="after")
    def _outputs_fit(self) -> Self:
        if (self.method == "proxy") != (self.architecture.network == "pooled"):
            raise ValueError("the network does not match the method")
        if self.method != "proxy" and self.architecture.outputs != 1 + len(self.payouts):
            raise ValueError("the network's outputs do not match the payouts")
        return self


@dataclass(frozen=True, eq=False)
class Model:
    """Its weights are NumPy arrays, so that loading it starts no JAX back end."""

    form: ClassVar[Literal["model"]] = "model"

    record: ModelRecord
    scorer: Scorer

    @property
    def task(self) -> TaskSpec:
        """The task whose data it was fitted to."""
        return self.record.task

    @property
    def kind(self) -> str:
        """A "potential" leaves the best policy as it is, a "bonus" need not, and a "reward" replaces the task's."""
        return {"pref": "potential", "goal": "potential", "proxy": "reward"}.get(self.record.method, "bonus")

    def updated(self, **fields: Any) -> "Model":
        """The same network, with other values in its record."""
        return replace(self, record=self.record.model_copy(update=fields))

    def text(self) -> str:
        """A description, which differs for any two models that pay differently."""
        record = self.record
        content = record.model_dump_json(exclude={"figures", "library"}).encode() + self._weights
        facts = {"data": record.task.env, "scale": record.scale, "offset": record.offset, **record.figures}
        lines = [f"{name}: {value}" for name, value in facts.items()]
        return "\n".join([_DESCRIPTIONS[record.method], *lines, f"fingerprint: {_digest(content)}", ""])

    def bind(
        self, vocabulary: Vocabulary, *, action_space: spaces.Space, gamma: float, bootstraps: bool = True
    ) -> RewardFunction:
        """The model for a learner with discount `gamma`. It reads no signals."""
        record = self.record
        gain = record.scale / record.spread
        common = self.scorer, _array(gain), _array(record.offset - gain * record.mean)
        if record.method == "proxy":
            return PooledReward(*common)
        if record.method == "motif":
            return CountedBonus(*common, _array(record.scale * record.threshold + record.offset))
        if record.method == "ellm":
            return GoalBonus(*common, _array([0.0, *record.payouts.values()]))
        return ModelPotential(*common, float(gamma), bootstraps)

    def write(self, folder: Path) -> None:
        """Store it. The record names its weights, so that a write that stopped between the two files is noticed."""
        record = {"format": FORMAT, "weights": _digest(self._weights), **self.record.model_dump(exclude_defaults=True)}
        write_atomic(folder / WEIGHTS, self._weights)
        write_atomic(folder / RECORD, json.dumps(record, indent=1) + "\n")

    @cached_property
    def _weights(self) -> bytes:
        return safetensors.numpy.save({name: np.ascontiguousarray(leaf) for name, leaf in _named(self.scorer).items()})


def read_model(folder: Path) -> Model:
    """The model in `folder`."""
    try:
        data = dict(json.loads(read_bytes(folder / RECORD)))
    except (RecursionError, TypeError, ValueError) as error:
        raise RewardError(f"{folder / RECORD} is not a JSON object ({error!s:.200})") from error
    check_format(data.pop("format", FORMAT), folder / RECORD)
    content = read_bytes(folder / WEIGHTS)
    if data.pop("weights", None) != _digest(content):
        raise RewardError(f"{folder / WEIGHTS} is damaged, or is not the file that {RECORD} was written with")
    try:
        record = validate(ModelRecord, data, folder / RECORD)
        stored = safetensors.numpy.load(content)
    except (RewardsmithError, safetensors.SafetensorError, KeyError) as error:
        raise RewardError(f"{folder} holds a damaged model: {error}") from error
    template = record.architecture.build()
    expected = _named(template)
    if _outline(stored) != _outline(expected):
        raise RewardError(f"{folder / WEIGHTS} does not fit the architecture in {RECORD}")
    return Model(record, jax.tree.unflatten(jax.tree.structure(template), [stored[name] for name in expected]))


def _named(scorer: Scorer) -> dict[str, np.ndarray]:
    return {jax.tree_util.keystr(path).lstrip("."): leaf for path, leaf in jax.tree.leaves_with_path(scorer)}


def _outline(arrays: dict[str, np.ndarray]) -> dict[str, tuple[Any, ...]]:
    return {name: (array.shape, array.dtype) for name, array in arrays.items()}


def _array(value: Any) -> np.ndarray:
    return np.array(value, np.float32)


def _digest(content: bytes) -> str:
    return digest(content, length=16)
