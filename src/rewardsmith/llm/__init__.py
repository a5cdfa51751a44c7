"""Language models: back ends, the reply store and reply parsing."""

from rewardsmith.llm.caps import Caps
from rewardsmith.llm.client import LLM, open_llm
from rewardsmith.llm.code_extraction import extract_code
from rewardsmith.llm.errors import BudgetSpent, LLMError, RepliesPending, ReplyError
from rewardsmith.llm.judging import Choice
from rewardsmith.llm.messages import Message, Reply, Request, Usage
from rewardsmith.llm.parsing import extract_json, prose

__all__ = [
    "LLM",
    "BudgetSpent",
    "Caps",
    "Choice",
    "LLMError",
    "Message",
    "RepliesPending",
    "Reply",
    "ReplyError",
    "Request",
    "Usage",
    "extract_code",
    "extract_json",
    "open_llm",
    "prose",
]
