"""Captions as vectors in compiled code: a table with a row for each phrase, pooled over a caption's phrases."""

import io
import itertools
import json
from collections.abc import Sequence
from contextlib import suppress

import jax
import jax.numpy as jnp
import numpy as np
import platformdirs

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import digest, write_atomic
from rewardsmith.core.transition import Tree
from rewardsmith.llm import encoder
from rewardsmith.tasks.captions import Captioner


def phrase_ids(captioner: Captioner, obs: Tree) -> Tree:
    """The captions of `obs` [time, stream]."""
    return jax.vmap(jax.vmap(captioner.phrase_ids))(obs)


def pool(table: np.ndarray, ids: Tree) -> Tree:
    """The sum of the rows `ids`, over the root of their number, so that long captions aren't novel by length alone."""
    padded = jnp.asarray(np.pad(table, ((0, 1), (0, 0))))  # the padding -1 picks the row of zeros
    return padded[ids].sum(-2) * jax.lax.rsqrt(jnp.maximum((ids >= 0).sum(-1, keepdims=True), 1.0))


def word_table(phrases: Sequence[str]) -> np.ndarray:
    """Which words, and pairs of neighbouring words, each phrase has. The pairs tell "1 left" from "1 ahead"."""
    terms = [{*zip(words), *itertools.pairwise(words)} for words in map(str.split, phrases)]
    vocabulary = sorted(set().union(*terms))
    return np.array([[term in own for term in vocabulary] for own in terms], np.float32)


def sentence_table(phrases: Sequence[str], width: int) -> np.ndarray:
    """The phrases' pretrained embeddings on their first `width` principal axes, with a mean square of 1."""
    vectors = embeddings(phrases)
    left, sizes, _ = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    table = np.pad(left * sizes, ((0, 0), (0, width)))[:, :width]
    return table / (np.sqrt(np.mean(table**2)) + 1e-8)


def embeddings(phrases: Sequence[str]) -> np.ndarray:
    """One row for each phrase. They are cached on disk, so that only the first process to ask loads the encoder."""
    name = digest(json.dumps([encoder.MODEL, *phrases]))
    path = platformdirs.user_cache_path("rewardsmith") / "phrases" / f"{name}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.load(path)
    vectors, file = encoder.encode(phrases), io.BytesIO()
    np.save(file, vectors)
    with suppress(RewardsmithError):  # a cache that can't be written only costs time
        write_atomic(path, file.getvalue())
    return vectors
