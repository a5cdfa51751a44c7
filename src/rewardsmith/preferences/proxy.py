"""The proxy: a score for clips, fitted to labels with the Bradley-Terry loss."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.transition import Tree
from rewardsmith.data.preferences import SIGNS, Pair
from rewardsmith.knowledge.fitting import SMALLEST_SPREAD, Fitter, Recipe
from rewardsmith.knowledge.preferences import preference_loss
from rewardsmith.knowledge.settings import KnowledgeSettings
from rewardsmith.networks.scorers import Scorer, Step
from rewardsmith.preferences.clips import Clips
from rewardsmith.rewards.models import Figures, Model, ModelRecord

RECIPE = Recipe("pooled", window=16, features=64, steps=400, batch=32, learning_rate=3e-3, weight_decay=0.3)
STATES_DRAWN = RECIPE.steps * RECIPE.batch * 2 * RECIPE.window
"""By one fit."""
MEMBERS = 5
FEWEST_DECIDED = 10
LENGTH_SUSPECT = 0.8
CHUNK = 4096


class Labels(NamedTuple):
    """Preferences as arrays."""

    pairs: np.ndarray  # [labels, 2]: places among the clips
    signs: np.ndarray  # 1 if the first is preferred, -1 if the second is, and 0 for a tie

    @classmethod
    def of(cls, pairs: Sequence[Pair], offset: int = 0) -> "Labels":
        """The pairs that a teacher could tell, with `offset` added to their places."""
        rows = [(pair.left + offset, pair.right + offset, SIGNS[pair.choice]) for pair in pairs if pair.choice in SIGNS]
        table = np.array(rows, int).reshape(-1, 3)
        return cls(table[:, :2], table[:, 2])

    def accuracy(self, margins: np.ndarray) -> float:
        """The share of the labels other than ties that have the sign of their `margins`. No margin is half right."""
        agreement = (np.sign(margins) * self.signs)[self.signs != 0]
        return float(agreement.mean() + 1) / 2 if agreement.size else 1.0

    def margins(self, scores: np.ndarray) -> np.ndarray:
        """By how much `scores` [clips, ...] put each pair's first clip ahead."""
        return scores[self.pairs[:, 0]] - scores[self.pairs[:, 1]]


def fit_proxy(clips: Clips, labels: Labels, earlier_fits: int = 0) -> Model:
    """Each member of the ensemble leaves out its own fifth of the labels, which gives the held-out accuracy.

    Its random draws follow those of `earlier_fits` fits, whether or not this process made them.
    """
    if (decided := np.count_nonzero(labels.signs)) < FEWEST_DECIDED:
        raise RewardsmithError(
            f"only {decided} labels prefer one side, and a proxy needs at least {FEWEST_DECIDED}; add some with "
            "`rewardsmith label`"
        )
    folds = np.arange(len(labels.signs)) % MEMBERS
    fitter = Fitter(clips, RECIPE, KnowledgeSettings(), _loss, outputs=MEMBERS)
    clips.draw_from(earlier_fits * STATES_DRAWN)
    scorer = fitter.fit(labels.pairs, np.stack([labels.signs, folds], 1))
    scores = _member_scores(scorer, clips)
    by_length = labels.accuracy(labels.margins(clips.lengths))
    figures: Figures = {
        "labels": len(folds),
        "held_out_accuracy": round(labels.accuracy(labels.margins(scores)[np.arange(len(folds)), folds]), 3),
        "length_accuracy": round(max(by_length, 1 - by_length), 3),
    }
    mean, spread = float(scores.mean()), max(float(scores.mean(1).std()), SMALLEST_SPREAD)
    record = ModelRecord(
        method="proxy",
        task=clips.task.spec,
        architecture=fitter.architecture,
        figures=figures,
        mean=mean,
        spread=spread,
    )
    return Model(record, scorer)


def member_scores(proxy: Model, clips: Clips) -> np.ndarray:
    """[clips, members], in log-odds: a difference of 1 means that a clip is preferred 73% of the time."""
    return _member_scores(proxy.scorer, clips) - proxy.record.mean


def proxy_scores(proxy: Model, clips: Clips) -> np.ndarray:
    """The proxy's score for each clip."""
    return member_scores(proxy, clips).mean(1)


def length_warning(proxy: Model) -> list[str]:
    """A warning, if the labels may be about nothing but how long the clips are."""
    if (accuracy := float(proxy.record.figures["length_accuracy"])) < LENGTH_SUSPECT:
        return []
    return [
        f"The length of the clips alone predicts {accuracy:.0%} of the labels. The proxy averages over a clip and "
        "does not see its length, so it may have learnt whatever goes with length"
    ]


def _loss(outputs: Tree, targets: Tree) -> Tree:
    signs, folds = targets.T
    losses = jax.vmap(preference_loss, (1, None), 1)(outputs, signs)
    return jnp.where(folds[:, None] == jnp.arange(MEMBERS)[None], 0.0, losses).sum(1)


def _member_scores(scorer: Scorer, clips: Clips) -> np.ndarray:
    owners, sums = np.repeat(np.arange(len(clips.lengths)), clips.lengths), None
    for start in range(0, len(owners), CHUNK):
        rows = np.arange(start, min(start + CHUNK, len(owners)))
        # Every chunk is filled up to one size, which compiles once.
        embeddings = np.asarray(_embed(scorer, clips.steps(np.resize(rows, CHUNK))))[: len(rows)]
        sums = np.zeros((len(clips.lengths), embeddings.shape[1])) if sums is None else sums
        present, firsts = np.unique(owners[rows], return_index=True)
        sums[present] += np.add.reduceat(embeddings, firsts, dtype=np.float64)
    return np.asarray(_read(scorer, (sums / clips.lengths[:, None]).astype(np.float32)))


@jax.jit
def _embed(scorer: Scorer, steps: Step) -> Tree:
    return jax.vmap(lambda step: scorer.embed(step))(steps)


@jax.jit
def _read(scorer: Scorer, means: Tree) -> Tree:
    return jax.vmap(lambda mean: scorer.read(mean[None]))(means)
