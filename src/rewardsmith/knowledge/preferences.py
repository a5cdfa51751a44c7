"""Rewards fitted to a model's preferences: BK-Pref between segments, and Motif between single states."""

import jax
import jax.numpy as jnp
import numpy as np

from rewardsmith.core.transition import Tree
from rewardsmith.knowledge.corpus import HELD_OUT, SEGMENT, Corpus
from rewardsmith.knowledge.fitting import Fitter, Recipe, predict, reference_rows, standardised
from rewardsmith.knowledge.labelling import label
from rewardsmith.knowledge.settings import KnowledgeSettings
from rewardsmith.llm import LLM, ReplyError
from rewardsmith.networks.scorers import Scorer
from rewardsmith.rewards.models import Figures, Model

PREF = Recipe("transformer", SEGMENT, features=32, steps=400, batch=32, learning_rate=3e-3, weight_decay=1.0)
MOTIF = Recipe("mlp", 1, features=32, steps=600, batch=64, learning_rate=1e-2, weight_decay=0.3)
MOTIF_PAID_SHARE = 0.25


def preference_loss(scores: Tree, labels: Tree) -> Tree:
    """For each pair of `scores`, the Bradley-Terry loss, with P = P[first > second] = sigmoid(first - second).

    A label of 1 costs -log P and one of -1 costs -log(1 - P), as in the paper's equation 7. A tie costs their sum,
    as in its equation 8.
    """
    first, second = scores.reshape(-1, 2).T
    first_loses, second_loses = jax.nn.softplus(second - first), jax.nn.softplus(first - second)
    return jnp.where(labels >= 0, first_loses, 0.0) + jnp.where(labels <= 0, second_loses, 0.0)


def pref(corpus: Corpus, llm: LLM, settings: KnowledgeSettings) -> Model:
    """A potential: the score of the last five steps."""
    scorer, figures = _learn(corpus, llm, settings, "segment", PREF)
    return standardised(scorer, corpus, method="pref", figures=figures)


def motif(corpus: Corpus, llm: LLM, settings: KnowledgeSettings) -> Model:
    """A bonus for the best share of states. It is never negative, so states below the mean are not paid."""
    scorer, figures = _learn(corpus, llm, settings, "state", MOTIF)
    model = standardised(scorer, corpus, method="motif", figures=figures)
    outputs = predict(scorer, corpus, reference_rows(corpus))
    cut = np.quantile(outputs, 1 - (settings.paid_share or MOTIF_PAID_SHARE))
    return model.updated(threshold=max(0.0, float(cut - model.record.mean) / model.record.spread))


def _learn(corpus: Corpus, llm: LLM, settings: KnowledgeSettings, unit: str, recipe: Recipe) -> tuple[Scorer, Figures]:
    rows = corpus.informative(2 * settings.pairs, unit)
    texts = corpus.segments(rows) if unit == "segment" else corpus.captions(rows)
    asked = list(zip(texts[::2], texts[1::2], strict=True))
    labels = label(llm, corpus.background, unit, asked, settings.repairs, shortening=corpus.captioner.shortening)
    llm.release()
    answered = np.isfinite(labels)
    pairs, labels = rows.reshape(-1, 2)[answered], labels[answered].astype(np.float32)
    if not labels.any():
        raise ReplyError(
            f"{llm.name} preferred neither side in any of {len(labels):,} pairs, once both orders were compared. "
            "Use a stronger model"
        )
    figures: Figures = {"pairs": len(labels), "ties": int((labels == 0).sum()), "unanswered": int((~answered).sum())}
    fitter = Fitter(corpus, recipe, settings, preference_loss)
    held_out = np.arange(len(labels)) % HELD_OUT == HELD_OUT - 1
    if (tested := held_out & (labels != 0)).any():
        scores = predict(fitter.fit(pairs[~held_out], labels[~held_out]), corpus, pairs[tested].ravel()).reshape(-1, 2)
        accuracy = np.mean(np.sign(scores[:, 0] - scores[:, 1]) == labels[tested])
        figures |= {"held_out_pairs": int(tested.sum()), "held_out_accuracy": round(float(accuracy), 3)}
    # Labels are scarce, so the network that is kept learns from the held-out ones too.
    return fitter.fit(pairs, labels), figures
