"""A model from Hugging Face, run in this process."""

import gc
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rewardsmith.core.errors import require
from rewardsmith.llm.backends.base import Backend
from rewardsmith.llm.errors import LLMError
from rewardsmith.llm.messages import Message, Reply, Request, Usage
from rewardsmith.llm.store import Store

if TYPE_CHECKING:
    from rewardsmith.llm.backends.transformer import Transformer

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"

_MOST_ROWS = 4
_MOST_CACHED_TOKENS = 10_000
"""Over all rows of a batch. The default model takes 6.8 GB, and these take 0.7 GB more."""

_DATE_CALL = re.compile(r"strftime_now\([^()]*\)")
_DATE_MARK = "<|rewardsmith:date|>"


class LocalBackend(Backend):
    small = True
    letter_tokens = 1

    def __init__(self, model: str) -> None:
        self.name = f"local:{model}"
        self._model = model

    def prepare(self) -> None:
        # Torch's threads spin while they wait by default, which is six times slower if another program takes a core.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        for module in ("torch", "transformers", "llguidance"):
            require(module, "local")

    def write(self, requests: Sequence[Request], store: Store) -> None:
        from rewardsmith.llm.backends.sampling import sample

        batches: defaultdict[str, dict[int, Request]] = defaultdict(dict)
        for request in requests:
            batch, row = divmod(request.sample, self._width(request))
            batches[replace(request, sample=batch).key][row] = request
        for rows in batches.values():
            first = next(iter(rows.values()))
            prompt, width = self._tokens(first), self._width(first)
            for request, reply in sample(self._transformer, self._tokenizer, prompt, rows, width):
                _keep(store, request, reply)

    def judge(self, requests: Sequence[Request], store: Store, *, context: str, twins: Mapping[str, Request]) -> None:
        shared = self._tokens(Request((Message("user", context.lstrip()),)))
        a, b = (self._tokenizer.encode(letter, add_special_tokens=False)[0] for letter in "AB")
        wanted = {request.key for request in requests}
        for request in requests:
            if request in store:
                continue
            # Both orders always run, and sorted, so that rounding does not depend on which is missing.
            pair = sorted((request, twins[request.key]), key=lambda one: one.key)
            prompts = [self._tokens(one) for one in pair]
            margins = self._transformer.margins(shared, prompts, a, b)
            for one, prompt, margin in zip(pair, prompts, margins, strict=True):
                if one.key in wanted:
                    _keep(store, one, Reply("A" if margin > 0 else "B", "complete", len(prompt), 1, log_odds=margin))

    def worst_case(self, request: Request) -> Usage:
        return Usage(1, len(self._tokens(request)), request.max_tokens)

    def release(self) -> None:
        if self.__dict__.pop("_transformer", None) is not None:
            import torch

            gc.collect()
            torch.cuda.empty_cache()

    def _width(self, request: Request) -> int:
        """How many samples of this prompt are decoded together.

        Rounding depends on a batch's shape, so a sample always has the same row in a batch of the same width,
        whichever others are asked for. Idle rows are nearly free, since a step's time goes to reading the weights.
        """
        return max(1, min(_MOST_ROWS, _MOST_CACHED_TOKENS // (len(self._tokens(request)) + request.max_tokens)))

    def _tokens(self, request: Request) -> list[int]:
        # With today's date in the prompt, a run would give other replies tomorrow, so its line is marked and dropped.
        template = _DATE_CALL.sub(repr(_DATE_MARK), self._tokenizer.get_chat_template())
        text = self._tokenizer.apply_chat_template(
            request.chat, chat_template=template, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
        text = "".join(line for line in text.splitlines(keepends=True) if _DATE_MARK not in line)
        return self._tokenizer.encode(text, add_special_tokens=False, verbose=False)

    @cached_property
    def _tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        tokenizer = self._load(AutoTokenizer)
        if not tokenizer.chat_template:
            raise LLMError(f"{self.name} has no chat template; choose an instruction-tuned model")
        return tokenizer

    @cached_property
    def _transformer(self) -> "Transformer":
        from transformers import AutoModelForCausalLM, logging

        from rewardsmith.llm.backends.transformer import Transformer

        logging.disable_progress_bar()
        return Transformer(self._load(AutoModelForCausalLM, dtype="bfloat16", use_safetensors=True))

    def _load(self, loader: Any, **options: object) -> Any:
        try:
            return loader.from_pretrained(self._model, trust_remote_code=False, **options)
        except (OSError, ValueError) as error:
            raise LLMError(f"cannot load {self.name}: {error}") from error


def _keep(store: Store, request: Request, reply: Reply) -> None:
    # Nothing is reserved first, since nobody bills for a local call that is interrupted.
    store.keep(request, reply)
    store.ledger.settle({request.key: reply})
