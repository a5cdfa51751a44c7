"""Fitting a scorer to a data set's windows."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
import optax

from rewardsmith.core.errors import RewardError
from rewardsmith.core.transition import Tree
from rewardsmith.knowledge.asking import chunks
from rewardsmith.knowledge.corpus import Corpus
from rewardsmith.knowledge.settings import KnowledgeSettings
from rewardsmith.networks.encoders import Part
from rewardsmith.networks.scorers import Architecture, Scorer, Step
from rewardsmith.rewards.models import Model, ModelRecord

REFERENCE_STATES = 4096
SMALLEST_SPREAD = 1e-6


class Recipe(NamedTuple):
    """The network for a method, and how it is trained by default."""

    network: str
    window: int
    features: int
    steps: int
    batch: int
    learning_rate: float
    weight_decay: float


class Examples(Protocol):
    """What a scorer is fitted to, such as a `Corpus`."""

    seed: int

    def rng(self, purpose: str) -> np.random.Generator: ...

    def parts(self) -> tuple[tuple[Part, ...], Part]: ...

    def windows(self, rows: np.ndarray, window: int, /) -> Step: ...


class Fitter:
    """AdamW with a cosine schedule. `loss` maps a batch's outputs and targets to one number for each example."""

    def __init__(
        self,
        corpus: Examples,
        recipe: Recipe,
        settings: KnowledgeSettings,
        loss: Callable[[Tree, Tree], Tree],
        outputs: int = 1,
    ) -> None:
        self.corpus, self.recipe, self.steps = corpus, recipe, settings.fit_steps or recipe.steps
        observation, action = corpus.parts()
        shape = {"network": recipe.network, "window": recipe.window, "features": recipe.features, "outputs": outputs}
        self.architecture = Architecture.model_validate({"observation": observation, "action": action, **shape})
        decay = recipe.weight_decay if settings.weight_decay is None else settings.weight_decay
        self._init, self._descend = _optimizer(loss, recipe.learning_rate, self.steps, decay)

    def fit(self, rows: np.ndarray, targets: np.ndarray) -> Scorer:
        """A scorer for examples that are each one row or several. The loss is given their outputs row by row."""
        scorer, rng = self.architecture.build(self.corpus.seed), self.corpus.rng("batches")
        state = self._init(scorer)
        for _ in range(self.steps):
            batch = rng.integers(len(rows), size=self.recipe.batch)
            windows = self.corpus.windows(rows[batch].ravel(), self.recipe.window)
            scorer, state = self._descend(scorer, state, windows, targets[batch])
        return jax.device_get(scorer)


@lru_cache(maxsize=8)
def _optimizer(loss: Callable[[Tree, Tree], Tree], rate: float, steps: int, decay: float) -> tuple[Any, Any]:
    """Its first state and its step. They are kept, since a proxy is fitted again after each batch of labels."""
    optimizer = optax.chain(
        optax.clip_by_global_norm(1.0),
        optax.adamw(
            optax.cosine_decay_schedule(rate, steps),
            weight_decay=decay,
            mask=lambda scorer: jax.tree.map(lambda leaf: leaf.ndim > 1 and len(leaf) > 1, scorer),
        ),
    )

    def objective(scorer: Scorer, windows: Tree, targets: Tree) -> Tree:
        return loss(_outputs(scorer, windows), targets).mean()

    def descend(scorer: Scorer, state: Tree, windows: Tree, targets: Tree) -> Tree:
        updates, state = optimizer.update(jax.grad(objective)(scorer, windows, targets), state, scorer)
        return optax.apply_updates(scorer, updates), state

    return jax.jit(optimizer.init), jax.jit(descend)


@jax.jit
def _outputs(scorer: Scorer, windows: Tree) -> Tree:
    return jax.vmap(lambda window: scorer(window))(windows)


def predict(scorer: Scorer, corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    """[rows, outputs]."""
    window, size = scorer.architecture.window, 256
    # Every batch is filled up to one size, which compiles once.
    batches = [corpus.windows(np.resize(batch, size), window) for batch in chunks(rows.tolist(), size)]
    return np.concatenate([_outputs(scorer, batch) for batch in batches])[: len(rows)]


def moments(values: np.ndarray, what: str) -> tuple[float, float]:
    """The mean and standard deviation of `values`, which must vary."""
    if not values.std() > SMALLEST_SPREAD * max(1.0, abs(values.mean())):
        raise RewardError(f"{what} is {values[0]:.3g} on all {len(values):,} sampled states, so it would teach nothing")
    return float(values.mean()), float(values.std())


def reference_rows(corpus: Corpus) -> np.ndarray:
    """The states on which a reward is standardised."""
    return corpus.uniform(REFERENCE_STATES, "reference")


def standardised(scorer: Scorer, corpus: Corpus, **record: Any) -> Model:
    """The model whose output has mean 0 and standard deviation 1 on the data."""
    mean, spread = moments(predict(scorer, corpus, reference_rows(corpus))[:, 0], "the fitted network")
    fields = {"task": corpus.task.spec, "architecture": scorer.architecture, "mean": mean, "spread": spread}
    return Model(ModelRecord.model_validate(fields | record), scorer)
