"""Limits on what a model may be asked, and the price that turns tokens into money."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from rewardsmith.core.errors import RewardsmithError

Price = tuple[float, float]
"""USD for a million input tokens, and for a million output tokens."""


@dataclass(frozen=True)
class Caps:
    """Limits over all resumes of a run. `cost` is in USD, and `price` is a `Price` or the text "IN,OUT"."""

    calls: int | None = None
    tokens: int | None = None
    cost: float | None = None
    price: Price | str | None = None

    def __post_init__(self) -> None:
        for option, count in (("--max-calls", self.calls), ("--max-tokens", self.tokens)):
            if count is not None and not _is_amount(count, Integral):
                raise RewardsmithError(f"{option} must be a whole number, 0 or more, not {count!r}")
        if self.cost is not None and not _is_amount(self.cost, Real):
            raise RewardsmithError(f"--max-cost must be a number of USD, 0 or more, not {self.cost!r}")
        if self.cost is not None and self.price is None:
            raise RewardsmithError("--max-cost needs --price IN,OUT: USD for a million input and output tokens")
        object.__setattr__(self, "price", parse_price(self.price))


def parse_price(price: Price | str | None) -> Price | None:
    if price is None:
        return None
    try:
        read, written = map(float, price.split(",")) if isinstance(price, str) else price
    except (TypeError, ValueError):
        read = written = math.nan
    if not (_is_amount(read, Real) and _is_amount(written, Real)):
        raise RewardsmithError(
            f"--price must be IN,OUT: USD for a million input and output tokens, such as 0.25,2. It was {price!r}"
        )
    return float(read), float(written)


def _is_amount(value: Any, kind: type) -> bool:
    is_number = isinstance(value, kind) and not isinstance(value, bool)
    return is_number and 0 <= value < math.inf
