"""Forward passes of a causal language model, with the last prefix cached.

bfloat16 rounding depends on how tokens are grouped into passes. Here the grouping depends only on the prompt, never
on what is cached, so a resumed run gets the numbers of an unbroken one.
"""

import copy
import math
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import torch
from transformers import DynamicCache
from transformers.cache_utils import DummyLayer, DynamicLayer, DynamicSlidingWindowLayer

from rewardsmith.llm.errors import LLMError

_CHUNK = 256


class Transformer:
    def __init__(self, model: Any) -> None:
        self.config = model.config.get_text_config(decoder=True)
        layers = DynamicCache(config=model.config).layers
        # Other layers hold a state that cannot be cut back to a prefix, or hidden by a mask.
        if any(type(layer) not in (DynamicLayer, DynamicSlidingWindowLayer, DummyLayer) for layer in layers):
            raise LLMError(
                f"{model.name_or_path} has recurrent or compressed layers, which `local` cannot run. Serve it, for "
                "example with vLLM or Ollama, and use openai:MODEL"
            )
        self._shortest_window = min((getattr(layer, "sliding_window", math.inf) for layer in layers), default=math.inf)
        self.model = model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu")
        self._prefix: list[int] = []
        self._cache = DynamicCache()

    def room_after(self, prompt: Sequence[int]) -> int:
        """How many tokens fit in the context window after `prompt`."""
        window = self.config.max_position_embeddings
        if len(prompt) >= window:
            raise LLMError(f"the prompt has {len(prompt):,} tokens, and {self.model.name_or_path} reads {window:,}")
        return window - len(prompt)

    @torch.inference_mode()
    def fork(self, prefix: list[int], rows: int) -> DynamicCache:
        """A cache of `prefix` that the caller owns, repeated for each row of a batch."""
        cache = copy.deepcopy(self._prefill(prefix))
        cache.batch_repeat_interleave(rows)
        return cache

    @torch.inference_mode()
    def step(self, tokens: list[int], cache: DynamicCache) -> torch.Tensor:
        """Add one token to each row of `cache`, and return the next logits: [rows, vocabulary], on the CPU."""
        output = self.model(self._tensor(tokens)[:, None], cache=cache, use_cache=True)
        return output.logits[:, -1].float().cpu()

    @torch.inference_mode()
    def margins(self, shared: list[int], prompts: list[list[int]], a: int, b: int) -> list[float]:
        """After each prompt, the logit of token `a` minus that of token `b`.

        What the prompts share with `shared` is cached. The rest takes one pass, laid out as their common stem and
        then each one's tail, with a mask that hides the tails from each other.
        """
        self.room_after(longest := max(prompts, key=len))
        # A mask of ours replaces the model's own, and with it any sliding window.
        if len(prompts) > 1 and len(longest) > self._shortest_window:
            return [self.margins(shared, [prompt], a, b)[0] for prompt in prompts]
        split = _common_length(*(prompt[:-1] for prompt in prompts))
        start = min(split, _common_length(shared, *prompts))
        tokens, positions = prompts[0][start:split], list(range(start, split))
        owners, ends = [0] * len(tokens), []
        for number, prompt in enumerate(prompts, 1):
            tokens += prompt[split:]
            positions += range(split, len(prompt))
            owners += [number] * (len(prompt) - split)
            ends.append(len(tokens) - 1)
        owner = self._tensor([0] * start + owners)
        visible = ((owner == 0) | (owner == owner[start:, None])).tril(start)
        mask = torch.where(visible, 0.0, -math.inf).to(self.model.dtype)
        hidden = self.model.base_model(
            self._tensor(tokens)[None],
            attention_mask=mask[None, None] if len(prompts) > 1 else None,
            position_ids=self._tensor(positions)[None],
            cache=self._prefill(prompts[0][:start]),
            use_cache=True,
        ).last_hidden_state[0, ends]
        # Two rows of the head in float32: the whole head is slow, and its bfloat16 logits come in steps of 1/8.
        head = self.model.get_output_embeddings().weight
        return (hidden.float() @ (head[a].float() - head[b].float())).tolist()

    def _prefill(self, prefix: list[int]) -> DynamicCache:
        """The cache, holding just `prefix`. What a caller adds to it is dropped at the next call."""
        kept = len(prefix) if prefix == self._prefix else _common_length(prefix, self._prefix) // _CHUNK * _CHUNK
        # Taken out until it is whole again, since an interrupted pass leaves its layers at different lengths.
        cache, self._cache, self._prefix = self._cache, DynamicCache(), []
        for layer in cache.layers:
            layer.crop(kept - layer.get_seq_length())
        for start in range(kept, len(prefix), _CHUNK):
            chunk = self._tensor(prefix[start : start + _CHUNK])
            self.model.base_model(chunk[None], cache=cache, use_cache=True)
        self._cache, self._prefix = cache, prefix
        return cache

    def _tensor(self, values: list[int]) -> torch.Tensor:
        return torch.tensor(values, device=self.model.device)


def _common_length(*sequences: Sequence[int]) -> int:
    return sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, zip(*sequences, strict=False)))
