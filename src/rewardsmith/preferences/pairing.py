"""Which pairs to ask about."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from rewardsmith.data.preferences import Pair

DRAWN_FOR_EACH = 10


def random_pairs(groups: np.ndarray, asked: Sequence[Pair], count: int) -> list[tuple[int, int]]:
    """Up to `count` new pairs, each across two of the clips' `groups`. They depend only on what was `asked`."""
    rng, seen = np.random.default_rng(len(asked)), {frozenset((pair.left, pair.right)) for pair in asked}
    found = []
    for left, right in rng.integers(len(groups), size=(DRAWN_FOR_EACH * count + 4 * len(seen), 2)).tolist():
        if groups[left] != groups[right] and (pair := frozenset((left, right))) not in seen:
            seen.add(pair)
            found.append((left, right))
            if len(found) == count:
                break
    return found


def least_sure(scores: np.ndarray, groups: np.ndarray, asked: Sequence[Pair], count: int) -> list[tuple[int, int]]:
    """Of some random pairs, those on which the members' `scores` [clips, members] disagree most."""
    pairs = random_pairs(groups, asked, DRAWN_FOR_EACH * count)
    left, right = np.array(pairs, int).reshape(-1, 2).T
    doubts = expit(scores[left] - scores[right]).std(1)
    return [pairs[index] for index in np.argsort(-doubts, kind="stable")[:count]]
