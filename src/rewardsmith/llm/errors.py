"""The ways in which asking a model fails."""

from rewardsmith.core.errors import RewardsmithError


class ReplyError(RewardsmithError):
    """One reply holds no usable answer. It stays in the store, so only another request or sample can mend it."""


class LLMError(RewardsmithError):
    """The service or the local model failed. A rerun asks again for the replies that are missing."""


class BudgetSpent(RewardsmithError):
    """The next call would pass the cap on calls, or could pass the cap on tokens or on cost."""


class RepliesPending(RewardsmithError):
    """Requests wait in a batch folder for their replies."""

    exit_code = 3
