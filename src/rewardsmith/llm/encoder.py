"""Sentence embeddings from a small pretrained encoder, which is BERT (Devlin et al., 2019) with mean pooling.

It runs in JAX, because importing sentence-transformers takes longer than encoding thousands of captions here.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy

from rewardsmith.core.errors import require
from rewardsmith.core.transition import Tree
from rewardsmith.llm.errors import LLMError

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
WIDTH, LAYERS, HEADS = 384, 6, 12
LONGEST = 256
"""In tokens. A longer text is cut."""


def encode(texts: Sequence[str]) -> np.ndarray:
    """float32 [texts, WIDTH]. Rows have length 1, so their products are cosine similarities."""
    rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
    if not rows:
        return np.zeros((0, WIDTH), np.float32)
    tokenizer, weights = _model()
    sums = []
    for pack in _packs([encoding.ids for encoding in tokenizer.encode_batch(list(rows))]):
        table = np.array([(token, place, text) for text, own in enumerate(pack) for place, token in enumerate(own)])
        padded = np.pad(table, ((0, LONGEST - len(table)), (0, 0)), constant_values=-1)
        states = np.asarray(_states(weights, *padded.T))[: len(table)]
        sums.append(np.add.reduceat(states, np.flatnonzero(table[:, 1] == 0)))
    vectors = np.concatenate(sums)[[rows[text] for text in texts]]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _packs(texts: list[list[int]]) -> Iterator[list[list[int]]]:
    """Runs of texts with at most `LONGEST` tokens in all. Any lengths then compile once, with little padding."""
    pack: list[list[int]] = []
    for tokens in texts:
        if sum(map(len, pack)) + len(tokens) > LONGEST:
            yield pack
            pack = []
        pack.append(tokens)
    yield pack


@jax.jit
def _states(weights: dict[str, Tree], tokens: Tree, places: Tree, owners: Tree) -> Tree:
    """[tokens, WIDTH]. A token has a place in the text that owns it, and attends to that text alone."""
    product = functools.partial(jnp.einsum, precision="highest")

    def dense(name: str, inputs: Tree) -> Tree:
        return product("ti,io->to", inputs, weights[f"{name}.weight"]) + weights[f"{name}.bias"][None]

    def normalized(name: str, inputs: Tree) -> Tree:
        scale, shift = (weights[f"{name}.LayerNorm.{part}"][None] for part in ("weight", "bias"))
        return scale * jax.nn.standardize(inputs, epsilon=1e-12) + shift

    looked_up = {"word": tokens, "position": places, "token_type": jnp.zeros_like(tokens)}
    hidden = sum(weights[f"embeddings.{kind}_embeddings.weight"][index] for kind, index in looked_up.items())
    hidden = normalized("embeddings", hidden)
    apart = jnp.where(owners[None, :, None] == owners[None, None, :], 0.0, -jnp.inf)
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        query, key, value = (
            dense(f"{layer}.attention.self.{part}", hidden).reshape(len(tokens), HEADS, -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        attention = jax.nn.softmax(product("hqd,hkd->hqk", query * (WIDTH // HEADS) ** -0.5, key) + apart)
        attended = product("hqk,hkd->hqd", attention, value).swapaxes(0, 1).reshape(-1, WIDTH)
        hidden = normalized(f"{layer}.attention.output", hidden + dense(f"{layer}.attention.output.dense", attended))
        inner = jax.nn.gelu(dense(f"{layer}.intermediate.dense", hidden), approximate=False)
        hidden = normalized(f"{layer}.output", hidden + dense(f"{layer}.output.dense", inner))
    return hidden


@functools.cache
def _model() -> tuple[Any, dict[str, Tree]]:
    tokenizer = require("tokenizers", "local").Tokenizer.from_file(_file("tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(LONGEST)
    stored = safetensors.numpy.load_file(_file("model.safetensors"))
    # Torch keeps a dense layer's matrix as [outputs, inputs].
    return tokenizer, jax.device_put({name: one.T if "encoder." in name else one for name, one in stored.items()})


def _file(name: str) -> str:
    download = require("huggingface_hub", "local").hf_hub_download
    try:
        try:
            # A copy on disk must work with no network, and without waiting for one.
            return download(MODEL, name, local_files_only=True)
        except OSError:
            return download(MODEL, name)
    except (OSError, ValueError) as error:
        raise LLMError(f"cannot load the sentence encoder {MODEL}: {error!s:.300}") from error
