"""Named columns from a CSV file, as programs and spreadsheets save it."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rewardsmith.core.errors import RewardsmithError

DELIMITERS = ",;\t|"
LONGEST_HEADER = 100_000


class Row(NamedTuple):
    line: int
    cells: list[str]  # those of the columns asked for, in lower case
    overflows: bool  # it has more cells than the header


class Table:
    """The rows below the line that names `columns`, without empty rows, comments and repeats of that line."""

    def __init__(self, content: bytes, columns: Sequence[str], source: object) -> None:
        self._columns, self._source = list(columns), source
        # Only the named columns are read, so other text may be in any encoding that extends ASCII.
        self._lines = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace")
        if not (found := self._find_header()):
            if b"\0" in content:
                raise RewardsmithError(f'{source} is not UTF-8 text: save it as "CSV UTF-8"')
            raise RewardsmithError(
                f"{source} needs the header `{','.join(columns)}`, which names the columns, "
                f"but it starts with {content[:80].decode('utf-8-sig', 'replace')!r}"
            )
        self._start, self.delimiter, self._header = found
        if twice := [column for column in columns if self._header.count(column) > 1]:
            raise RewardsmithError(f"{source}, line {self._start}: there are two columns named {twice[0]}; keep one")

    def _find_header(self) -> tuple[int, str, list[str]] | None:
        for number, line in enumerate(self._lines, 1):
            if self._columns[0] not in line.casefold():
                continue
            for delimiter in DELIMITERS:
                # NumPy's savetxt writes its header as a comment.
                cells = next(csv.reader([line[:LONGEST_HEADER]], delimiter=delimiter, skipinitialspace=True))
                names = [_tidy(cell.lstrip("#")) for cell in cells]
                if set(self._columns) <= set(names):
                    return number, delimiter, names
        return None

    def __iter__(self) -> Iterator[Row]:
        places, width = [self._header.index(column) for column in self._columns], len(self._header)
        # Without `strict`, a quote that is never closed would swallow the rows after it.
        reader = csv.reader(self._lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        line = self._start + 1
        try:
            for row in reader:
                if row and row[0].partition(" ")[0] != "#":  # a spreadsheet's #N/A is no comment
                    cells = [_tidy(row[place]) if place < len(row) else "" for place in places]
                    if any(cells) and cells != self._columns:
                        yield Row(line, cells, len(row) > width and any(map(str.strip, row[width:])))
                line = self._start + reader.line_num + 1
        except csv.Error as error:
            raise RewardsmithError(f"{self._source}, line {line}: {error}; check its quotes") from error


def _tidy(cell: str) -> str:
    # Where two files were joined, the second one's byte-order mark is in a cell.
    return " ".join(cell.split()).strip('"\ufeff').casefold()
