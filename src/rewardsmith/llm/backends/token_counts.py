"""What a service's token counts show, and what stands in for them when it gives none."""

import math
import re
from typing import Annotated

from pydantic import Field

from rewardsmith.llm.messages import Ending, Reply, Request

TokenCount = Annotated[int, Field(ge=0, le=10**9)]

_CHARACTERS_PER_TOKEN = 4
_WORD = re.compile(r"[^\W\d_]+|\d{1,3}")
_WINDOWS = {2**power - spare for power in range(11, 18) for spare in (0, 1)}


def counted_reply(
    request: Request, content: str, ending: Ending, input_tokens: int | None, output_tokens: int | None
) -> Reply:
    """A reply with the service's counts. Without them they are estimated, and the caps count its worst case."""
    # JSON can spell half of a surrogate pair, which no file or terminal takes.
    content = content.encode(errors="replace").decode()
    if input_tokens and output_tokens is not None:
        return Reply(content, ending, input_tokens, output_tokens)
    return Reply(content, ending, _estimate(request.prompt), _estimate(content), tokens_estimated=True)


def prompt_cut(request: Request, reply: Reply) -> str | None:
    """A message, if the count shows that the model did not read the whole prompt."""
    read, expected = reply.input_tokens, _estimate(request.prompt)
    # Tokenizers spend at least one token on nearly every word. A count that just fills a usual window needs less proof.
    too_few = read < 0.8 * len(_WORD.findall(request.prompt)) or (read in _WINDOWS and read < 0.9 * expected)
    if reply.tokens_estimated or not too_few:
        return None
    return (
        f"the server cut the prompt short: it read {read:,} tokens of about {expected:,}. "
        "Give it a longer context window (for Ollama, set OLLAMA_CONTEXT_LENGTH)"
    )


def _estimate(text: str) -> int:
    return math.ceil(len(text) / _CHARACTERS_PER_TOKEN)
