"""Labels as CSV, with the columns left, right and choice. Clips are numbered from 0, as in `Dataset.teams`."""

import re
from collections.abc import Sequence
from pathlib import Path

from rewardsmith.core.errors import RewardsmithError, unknown
from rewardsmith.core.files import read_bytes, write_atomic
from rewardsmith.core.tables import Table
from rewardsmith.data.preferences import CHOICES, CSV, Contradiction, Pair, Preferences

COLUMNS = ("left", "right", "choice")
LARGEST = 10_000_000
SPELLINGS = {choice: choice for choice in CHOICES} | {"can't tell": "unsure", "cant tell": "unsure"}
# A spreadsheet may save 7 as 7.00, or mark it as text. Three zeros could be thousands, so they are refused.
NUMBER = re.compile(r"'?([0-9]{1,9})(?:[.,]00?)?")


def read_csv(path: str | Path, clips: int) -> list[Pair]:
    """The labels in a file, for a data set of `clips` clips. Each one's id is its line.

    A row without a choice is left out, and a pair that is repeated counts once.
    """
    labels: dict[frozenset[int], Pair] = {}
    for line, (left, right, choice), _ in Table(read_bytes(Path(path), LARGEST), COLUMNS, path):
        try:
            label = Pair(line, _clip(left, clips), _clip(right, clips), _choice(choice), CSV)
            if label.left == label.right:
                raise RewardsmithError(f"clip {label.left} is compared with itself")
            if label.choice and (first := labels.setdefault(label.clips, label)).facing(label).choice != label.choice:
                raise RewardsmithError(f"{Contradiction(label, first)} or line {first.id}")
        except RewardsmithError as error:
            raise RewardsmithError(f"{path}, line {line}: {error}") from error
    if not labels:
        raise RewardsmithError(f"{path} has no row with a choice")
    return list(labels.values())


def import_csv(path: str | Path, clips: int, store: Preferences) -> int:
    """Add all the labels in a file to `store`, or none. Gives the number that were new."""
    try:
        return store.merge(read_csv(path, clips))
    except Contradiction as error:
        raise RewardsmithError(f"{path}, line {error.label.id}: {error}") from error


def write_csv(path: Path, pairs: Sequence[Pair]) -> None:
    """Write `pairs` as a new file. One that waits for a label has an empty choice."""
    if path.exists():
        raise RewardsmithError(f"{path} exists, and any labels in it would be lost; choose another name")
    # The store may be someone else's, and a spreadsheet would run a formula in it.
    rows = [f"{pair.left:d},{pair.right:d},{SPELLINGS.get(pair.choice or '', '')}" for pair in pairs]
    write_atomic(path, "\n".join([",".join(COLUMNS), *rows, ""]))


def _clip(cell: str, clips: int) -> int:
    if not (match := NUMBER.fullmatch(cell)) or int(match[1]) >= clips:
        raise RewardsmithError(f"expected a clip's number, from 0 to {clips - 1}, not {cell[:50]!r}")
    return int(match[1])


def _choice(cell: str) -> str | None:
    cell = cell.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    if cell and cell not in SPELLINGS:
        raise RewardsmithError(unknown("choice", cell, CHOICES))
    return SPELLINGS.get(cell)
