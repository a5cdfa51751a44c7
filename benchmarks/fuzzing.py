"""The loop that the fuzzers share. It prints the shortest case of each kind of fault, and then exits with 1."""

import argparse
import signal
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

from rewardsmith.core.errors import RewardsmithError

Check = Callable[[Random], None]

HANG_SECONDS = 20


class Finding(BaseException):
    """The kind of fault, and the input that shows it. No `except Exception` in the code under test can hide it."""


class Hang(BaseException):
    pass


@contextmanager
def watching(what: str, text: object, may_refuse: bool = True) -> Iterator[None]:
    """Make a `Finding` of a hang, or of any exception but one of rewardsmith's own."""
    signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
    try:
        yield
    except Hang:
        raise Finding(f"{what} hangs", text) from None
    except RewardsmithError as error:
        if not may_refuse:
            raise Finding(f"{what} was refused", f"{error}\n{text}") from None
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise Finding(f"{what} raised {type(error).__name__} in {Path(frame.filename).name}", text) from None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def attempt(what: str, parser: Callable, text: object) -> object:
    """What `parser` gives, or None if it refuses."""
    with watching(what, text):
        return parser(text)
    return None


def check_growth(what: str, parser: Callable, start: str, unit: str, end: str) -> None:
    """Eight times the input may take twenty times the time, where a quadratic parser takes sixty-four."""

    def seconds(size: int) -> float:
        text, began = start + unit * (size // len(unit)) + end, time.process_time()
        attempt(what, parser, text)
        return time.process_time() - began

    # Only a slow case is timed again, and it must be slow twice.
    if seconds(8000) > 0.01 and all(seconds(64_000) > 20 * seconds(8000) + 0.2 for _ in "12"):
        raise Finding(f"{what} is slower than linear", f"{start!r} + {unit!r} * n + {end!r}")


def _interrupt(*_: object) -> None:
    raise Hang


def fuzz(description: str, weights: dict[Check, float]) -> None:
    """Run checks, drawn by their weights, for the CPU time that the command line gives."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--minutes", type=float, default=1, help="of CPU time")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=[check.__name__ for check in weights])
    options = parser.parse_args()
    checks = [check for check in weights if not options.only or check.__name__ in options.only]
    signal.signal(signal.SIGPROF, _interrupt)
    random, deadline = Random(options.seed), time.process_time() + 60 * options.minutes
    cases, faults, shortest = Counter[str](), Counter[str](), dict[str, str]()
    while time.process_time() < deadline:
        (check,) = random.choices(checks, [weights[check] for check in checks])
        cases[check.__name__] += 1
        try:
            check(Random(random.getrandbits(64)))
        except Finding as finding:
            kind, text = map(str, finding.args)
            faults[kind] += 1
            shortest[kind] = min(shortest.get(kind, text), text, key=len)
    print(f"{cases.total():,} cases, {faults.total():,} faults: {dict(cases)}")
    for kind, text in shortest.items():
        lines = (ascii(line)[1:-1] for line in text[:3000].split("\n"))
        print(f"{kind}, {faults[kind]:,} times:", *lines, sep="\n    ")
    sys.exit(bool(faults))
