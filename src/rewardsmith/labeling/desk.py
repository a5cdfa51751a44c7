"""Which pair each tab is shown, and what becomes of its answers. Nothing here knows of a browser."""

import re
import threading
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from rewardsmith.core.files import digest
from rewardsmith.data.preferences import PERSON, Pair
from rewardsmith.labeling.films import Films
from rewardsmith.preferences.pool import Pool
from rewardsmith.preferences.proxy import FEWEST_DECIDED, Labels

PAIRS_AHEAD = 6


class Progress(NamedTuple):
    """How far the labelling is."""

    labelled: int
    wanted: int
    accuracy: float | None  # of the last proxy, on labels that it was not fitted to


class Desk:
    """Hands out the pairs of `pool` until `wanted` have labels. Its methods may be called from any thread."""

    def __init__(self, pool: Pool, wanted: int) -> None:
        self.pool, self.wanted, self.films = pool, wanted, Films(pool.folder, pool.clips)
        self._shown: dict[str, int] = {}
        self._given: defaultdict[str, list[Pair]] = defaultdict(list)
        self._lock = threading.Lock()
        self._fitting = ThreadPoolExecutor(1, "proxy")
        self._measured: Future[None] | None = None
        self._accuracy: float | None = None
        self._data = digest(repr((pool.folder.resolve(), [clip[0].origin for clip in pool.clips.clips])))

    def ticket(self, pair: Pair) -> str:
        """What a tab sends back with its answer. It outlives the server, and means nothing to another data set."""
        return f"{self._data}-{pair.id}-{pair.left}-{pair.right}"

    def progress(self) -> Progress:
        """The count is read from the disk, so it shows only what is safe."""
        return Progress(self.pool.store.count(), self.wanted, self._accuracy)

    def pair_for(self, tab: str) -> Pair | None:
        """The pair that `tab` has, or else the first that no tab has, or else the first. None if none waits."""
        with self._lock:
            store, own, taken = self.pool.store, self._shown.get(tab), set(self._shown.values())
            waiting = store.waiting(len(taken) + PAIRS_AHEAD)
            if not waiting or store.count() >= self.wanted:
                return None
            if own is not None and (pair := store.find(own)) and not pair.choice and pair not in waiting:
                waiting.append(pair)
            waiting.sort(key=lambda pair: (pair.id != own, pair.id in taken))
            self._shown[tab] = waiting[0].id
            self.films.prepare(clip for pair in waiting[:PAIRS_AHEAD] for clip in (pair.left, pair.right))
            return waiting[0]

    def refill(self) -> None:
        """Queue the next batch if one is due, which can take seconds. The accuracy follows in the background."""
        self._fitting.submit(self.pool.refill, self.wanted).result()
        if not self._measured or self._measured.done():
            self._measured = self._fitting.submit(self._measure)

    def answer(self, tab: str, ticket: str, choice: str) -> bool:
        """Store a label, and give whether it was taken: the first answer for a pair stands."""
        with self._lock:
            named = re.fullmatch(r"\w+-([0-9]{1,18})-.*", ticket)
            pair = self.pool.store.find(int(named[1])) if named else None
            if pair and self.ticket(pair) == ticket and self.pool.store.answer({pair.id: choice}, PERSON):
                self._given[tab].append(pair)
                return True
            return False

    def has_answered(self, tab: str, ticket: str) -> bool:
        """Whether the last label from `tab` was for this ticket."""
        return any(self.ticket(pair) == ticket for pair in self._given[tab][-1:])

    def can_undo(self, tab: str) -> bool:
        """Whether `tab` has given a label."""
        return bool(self._given[tab])

    def undo(self, tab: str) -> bool:
        """Take back the last label that `tab` gave, and make that pair its own again. Gives whether there was one."""
        with self._lock:
            if not self._given[tab]:
                return False
            self.pool.store.retract(self._given[tab][-1].id)
            self._shown[tab] = self._given[tab].pop().id
            return True

    def leave(self, tab: str) -> None:
        """Free the pair of a tab that has gone."""
        with self._lock:
            self._shown.pop(tab, None)

    def close(self) -> None:
        """Stop the work in the background."""
        self.films.close()
        self._fitting.shutdown(cancel_futures=True)

    def _measure(self) -> None:
        labels = Labels.of(self.pool.store.pairs())
        if np.count_nonzero(labels.signs) >= FEWEST_DECIDED:
            self._accuracy = float(self.pool.proxy(labels).record.figures["held_out_accuracy"])
