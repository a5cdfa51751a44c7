"""Sentence embeddings from a small pretrained encoder."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from rewardsmith.core.errors import require
from rewardsmith.llm.errors import LLMError

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
WIDTH = 384


def encode(texts: Sequence[str]) -> np.ndarray:
    """float32 [texts, WIDTH]. Rows have length 1, so their products are cosine similarities."""
    rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
    if not rows:
        return np.zeros((0, WIDTH), np.float32)
    vectors = _model().encode(list(rows), normalize_embeddings=True, show_progress_bar=False)
    return np.asarray(vectors, np.float32)[[rows[text] for text in texts]]


@functools.cache
def _model() -> Any:
    load = require("sentence_transformers", "local").SentenceTransformer
    require("transformers", "local").logging.disable_progress_bar()
    try:
        try:
            # A copy on disk must work with no network, and without waiting for one.
            return load(MODEL, local_files_only=True)
        except OSError:
            return load(MODEL)
    except (OSError, ValueError) as error:
        raise LLMError(f"cannot load the sentence encoder {MODEL}: {error!s:.300}") from error
