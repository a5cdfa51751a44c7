"""Seeded decoding from a local model, held to a JSON schema where the request has one."""

import math
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import llguidance.hf
import torch
from llguidance import LLMatcher

from rewardsmith.llm.backends.transformer import Transformer
from rewardsmith.llm.errors import LLMError
from rewardsmith.llm.messages import Reply, Request

DEFAULT_TEMPERATURE = 0.6
_TOP_K = 50


def sample(
    transformer: Transformer, tokenizer: Any, prompt: list[int], rows: Mapping[int, Request], width: int
) -> Iterator[tuple[Request, Reply]]:
    """Decode requests that differ only in `sample`, each in its row of `width`. Yields each reply as it ends."""
    first = next(iter(rows.values()))
    limit = min(first.max_tokens, transformer.room_after(prompt))
    temperature = DEFAULT_TEMPERATURE if first.temperature is None else first.temperature
    declared = transformer.model.generation_config.eos_token_id
    stops = sorted({tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared])} - {None})
    matchers = {}
    if first.schema is not None:
        matcher = _matcher(first.schema, tokenizer, transformer.config.vocab_size, stops)
        matchers = {row: matcher.deep_copy() for row in rows}
    generators = {row: torch.Generator().manual_seed(zlib.crc32(one.key.encode())) for row, one in rows.items()}
    unfinished: dict[int, list[int]] = {row: [] for row in rows}
    cache, latest = transformer.fork(prompt[:-1], width), [prompt[-1]] * width
    while unfinished:
        logits = transformer.step(latest, cache)
        for row, tokens in list(unfinished.items()):
            latest[row] = _draw(logits[row], temperature, generators[row], matchers.get(row))
            tokens.append(latest[row])
            stopped = latest[row] in stops
            if stopped or len(tokens) >= limit:
                del unfinished[row]
                content = tokenizer.decode(tokens[:-1] if stopped else tokens, clean_up_tokenization_spaces=False)
                yield rows[row], Reply(content, "complete" if stopped else "cut", len(prompt), len(tokens))


def _matcher(schema: dict[str, Any], tokenizer: Any, vocabulary: int, stops: list[int]) -> LLMatcher:
    # Given free whitespace, a small model can pad until it reaches the token limit.
    grammar = LLMatcher.grammar_from_json_schema(
        schema, defaults={"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
    )
    return LLMatcher(llguidance.hf.from_tokenizer(tokenizer, vocabulary, stops), grammar, log_level=0)


def _draw(logits: torch.Tensor, temperature: float, generator: torch.Generator, matcher: LLMatcher | None) -> int:
    if matcher is not None:
        # llguidance's own masking kernel goes through torch.compile, which needs a C++ compiler.
        allowed = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)
        logits = logits.masked_fill(allowed[: len(logits)] == 0, -math.inf)
    best = logits.topk(_TOP_K)
    rank = torch.multinomial((best.values / temperature).softmax(0), 1, generator=generator) if temperature else 0
    token = int(best.indices[rank])
    if matcher is not None and (matcher.is_error() or not matcher.consume_token(token)):
        raise LLMError(f"the reply cannot be held to its JSON schema: {matcher.get_error()}")
    return token
