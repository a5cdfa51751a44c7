"""Pairs of episodes and their labels, in a SQLite file beside the data set. Each write is on disk when it returns."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import FORMAT, check_format

DATABASE = "preferences.sqlite"
SIGNS = {"left": 1, "right": -1, "tie": 0}
CHOICES = (*SIGNS, "unsure")
PERSON, SIMULATED, MODEL, CSV = "person", "simulated", "model", "csv"

SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS pairs (
    id INTEGER PRIMARY KEY, left_clip INTEGER NOT NULL, right_clip INTEGER NOT NULL, choice TEXT, source TEXT
);
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
SELECT = "SELECT id, left_clip, right_clip, choice, source FROM pairs WHERE {} ORDER BY id LIMIT ?"


class Pair(NamedTuple):
    """Two clips, by their places in `Dataset.teams`. `choice` and `source` are None until it has a label."""

    id: int
    left: int
    right: int
    choice: str | None
    source: str | None

    @property
    def clips(self) -> frozenset[int]:
        """What it compares, whichever is on the left."""
        return frozenset((self.left, self.right))

    def facing(self, other: "Pair") -> "Pair":
        """The same label, with its clips on the sides on which `other` has them."""
        if self.left == other.left:
            return self
        choice = self.choice and {"left": "right", "right": "left"}.get(self.choice, self.choice)
        return self._replace(left=self.right, right=self.left, choice=choice)


class Contradiction(RewardsmithError):
    """A pair was given a second label, which differs from its first."""

    def __init__(self, label: Pair, earlier: Pair) -> None:
        self.label = label
        super().__init__(
            f"the pair {label.left},{label.right} has the label {earlier.facing(label).choice!r} already, "
            f"not {label.choice!r}. A pair takes one label, so change or remove this row"
        )


class Preferences:
    """It keeps no connection open, so threads and processes may share the file."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def pairs(self) -> list[Pair]:
        """Every pair, in the order in which they were queued."""
        return self._select("TRUE")

    def labelled(self) -> list[Pair]:
        """The pairs that have a label, which may be "unsure"."""
        return self._select("choice IS NOT NULL")

    def count(self) -> int:
        """How many pairs have a label."""
        if not self.path.exists():
            return 0
        with self._transaction() as database:
            return database.execute("SELECT COUNT(choice) FROM pairs").fetchone()[0]

    def waiting(self, most: int = -1) -> list[Pair]:
        """The pairs that have none, or only the first `most` of them."""
        return self._select("choice IS NULL", most)

    def find(self, pair: int) -> Pair | None:
        """The pair with this id."""
        return next(iter(self._select(f"id = {pair:d}")), None)

    def queue(self, pairs: Iterable[tuple[int, int]]) -> None:
        """Add pairs that wait for a label."""
        with self._transaction() as database:
            database.executemany("INSERT INTO pairs (left_clip, right_clip) VALUES (?, ?)", pairs)

    def answer(self, choices: dict[int, str], source: str) -> int:
        """Label pairs by their ids. One that has a label keeps it. Gives the number that took theirs."""
        with self._transaction() as database:
            rows = [(choice, source, pair) for pair, choice in choices.items()]
            update = "UPDATE pairs SET choice = ?, source = ? WHERE id = ? AND choice IS NULL"
            return database.executemany(update, rows).rowcount

    def retract(self, pair: int) -> None:
        """Take back the label of the pair with this id, so that it waits again."""
        with self._transaction() as database:
            database.execute("UPDATE pairs SET choice = NULL, source = NULL WHERE id = ?", (pair,))

    def merge(self, labels: Iterable[Pair]) -> int:
        """Take in all of `labels` or none, matched by their clips in either order. Gives the number that were new."""
        with self._transaction() as database:
            database.execute("BEGIN IMMEDIATE")
            stored = {pair.clips: pair for pair in map(Pair._make, database.execute(SELECT.format("TRUE"), (-1,)))}
            rows: list[tuple[object, ...]] = []
            for label in labels:
                known = stored.get(label.clips)
                if not known:
                    rows.append((None, *label[1:]))
                elif not known.choice:
                    rows.append((known.id, *label.facing(known)[1:]))
                elif known.facing(label).choice != label.choice:
                    raise Contradiction(label, known)
            database.executemany("INSERT OR REPLACE INTO pairs VALUES (?, ?, ?, ?, ?)", rows)
            return len(rows)

    def facts(self) -> dict[str, str]:
        """What was noted about how the labels are made."""
        if not self.path.exists():
            return {}
        with self._transaction() as database:
            return dict(database.execute("SELECT name, value FROM facts"))

    def note(self, facts: dict[str, str]) -> None:
        """Add to the `facts`, or replace some."""
        with self._transaction() as database:
            database.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", facts.items())

    def _select(self, condition: str, most: int = -1) -> list[Pair]:
        if not self.path.exists():
            return []
        with self._transaction() as database:
            return [Pair(*row) for row in database.execute(SELECT.format(condition), (most,))]

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=30)) as database, database:
                if version := database.execute("PRAGMA user_version").fetchone()[0]:
                    check_format(version, self.path)
                else:
                    database.executescript(SCHEMA)
                yield database
        except sqlite3.Error as error:
            raise RewardsmithError(f"cannot use the labels in {self.path}: {error}") from error
