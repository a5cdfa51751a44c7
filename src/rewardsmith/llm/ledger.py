"""What has been spent and what is set aside, on disk, so that the caps hold across kills and resumes."""

import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import FORMAT, check_format, read_bytes, write_atomic
from rewardsmith.llm.caps import Caps, Price, parse_price
from rewardsmith.llm.errors import BudgetSpent
from rewardsmith.llm.messages import Reply, Usage

LEDGER_FILE = "spending.json"


class Charge(BaseModel):
    usage: Usage
    price: Price | None

    @property
    def cost(self) -> Fraction:
        """In USD, and exact, so that rounding neither passes a cap nor stops short of it."""
        read, written = (Fraction(str(rate)) for rate in self.price or (0, 0))
        return (read * self.usage.input_tokens + written * self.usage.output_tokens) / 1_000_000


class _Book(BaseModel):
    format: int = FORMAT
    paid: list[Charge]
    """One total for each price."""
    reserved: dict[str, Charge] = {}

    @property
    def charges(self) -> list[Charge]:
        return [*self.paid, *self.reserved.values()]

    def pay(self, usage: Usage, price: Price | None) -> None:
        for total in self.paid:
            if total.price == price:
                total.usage += usage
                return
        self.paid.append(Charge(usage=usage, price=price))


class Ledger:
    """A call's worst case is reserved under a name before it is sent, and counts until it is settled or released.

    A charge keeps the first price that it was given. `stored` opens the account of a folder that has none.
    """

    def __init__(self, folder: Path, caps: Caps, stored: Usage) -> None:
        self._path = folder / LEDGER_FILE
        self._caps = caps
        self._price = parse_price(caps.price)
        self._stored = stored
        self._lock = threading.Lock()
        # Writing now also finds a read-only folder before any call is paid for.
        with self._changing() as book:
            for charge in book.charges:
                charge.price = charge.price or self._price

    @property
    def spent(self) -> float | None:
        charges = [charge for charge in self._read().charges if charge.price]
        return float(sum(charge.cost for charge in charges)) if charges else None

    def affordable(self, calls: Mapping[str, Usage]) -> list[str]:
        """The names of the calls that fit under the caps together. Raises `BudgetSpent` if none does."""
        names, refusal = self._fit(self._read(), calls)
        if refusal and not names:
            raise refusal
        return names

    def reserve(self, calls: Mapping[str, Usage]) -> None:
        """Set aside each call that is not already, or raise `BudgetSpent` and set aside none."""
        with self._changing() as book:
            if refusal := self._fit(book, calls)[1]:
                raise refusal
            for name, worst in calls.items():
                book.reserved.setdefault(name, Charge(usage=worst, price=self._price))

    def settle(self, replies: Mapping[str, Reply]) -> None:
        """Replace reservations by what their replies used. Without the service's own counts, that is all of it."""
        with self._changing() as book:
            for name, reply in replies.items():
                charge = book.reserved.pop(name, Charge(usage=reply.usage, price=self._price))
                book.pay(charge.usage if reply.tokens_estimated else reply.usage, charge.price)

    def release(self, name: str) -> None:
        """Drop the reservation of a call that cannot have been billed."""
        with self._changing() as book:
            book.reserved.pop(name, None)

    def _fit(self, book: _Book, calls: Mapping[str, Usage]) -> tuple[list[str], BudgetSpent | None]:
        """The calls that are already reserved, with the others up to the first that does not fit, and why not."""
        usage = sum((charge.usage for charge in book.charges), Usage())
        cost = sum((charge.cost for charge in book.charges), Fraction())
        names, refusal = [], None
        for name, worst in calls.items():
            if name not in book.reserved:
                if refusal:
                    continue
                charge = Charge(usage=worst, price=self._price)
                if refusal := self._refusal(usage, cost, charge, len(book.reserved)):
                    continue
                usage, cost = usage + worst, cost + charge.cost
            names.append(name)
        return names, refusal

    def _refusal(self, usage: Usage, cost: Fraction, call: Charge, unanswered: int) -> BudgetSpent | None:
        caps = self._caps
        if caps.calls is not None and usage.calls >= caps.calls:
            option, cause = "--max-calls", f"the cap of {caps.calls:,} LLM calls is reached"
        elif caps.tokens is not None and usage.tokens + call.usage.tokens > caps.tokens:
            option = "--max-tokens"
            cause = (
                f"the next LLM call could pass the cap of {caps.tokens:,} tokens: "
                f"{usage.tokens:,} are used, and it may take {call.usage.tokens:,}"
            )
        elif caps.cost is not None and cost + call.cost > Fraction(str(caps.cost)):
            option = "--max-cost"
            cause = (
                f"the next LLM call could pass the cap of ${float(caps.cost):g}: "
                f"${float(cost):.4f} is spent, and it may cost ${float(call.cost):.4f}"
            )
        else:
            return None
        if unanswered:
            cause += f". Calls that got no reply ({unanswered:,}) count in full, since they may be billed"
        return BudgetSpent(f"{cause}. Run again with a higher {option}; the replies so far are kept.")

    @contextmanager
    def _changing(self) -> Iterator[_Book]:
        # The file lock is for other models opened on this folder. It polls, so threads queue on their own lock.
        try:
            with self._lock, FileLock(self._path.with_name(".spending.lock")):
                book = self._read()
                yield book
                write_atomic(self._path, book.model_dump_json(indent=2) + "\n")
        except OSError as error:
            raise RewardsmithError(f"cannot write {self._path}: {error.strerror}") from error

    def _read(self) -> _Book:
        if not self._path.exists():
            return _Book(paid=[Charge(usage=self._stored, price=self._price)])
        return _read_book(self._path)


def spent_beside(folder: Path, root: Path, price: Price | None) -> Fraction:
    """The USD that the ledgers under `root` count, apart from those under `folder`. `price` is for unpriced calls."""
    books = [_read_book(path) for path in root.rglob(LEDGER_FILE) if not path.is_relative_to(folder)]
    charges = [Charge(usage=one.usage, price=one.price or price) for book in books for one in book.charges]
    return sum((charge.cost for charge in charges), Fraction())


def _read_book(path: Path) -> _Book:
    try:
        record = json.loads(read_bytes(path))
        check_format(record["format"], path)
        return _Book.model_validate(record)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise RewardsmithError(
            f"{path} is not a record of spending. Delete it to count only the stored replies."
        ) from error
