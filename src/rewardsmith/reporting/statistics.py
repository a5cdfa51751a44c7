"""Means over seeds with their 95% intervals, and how they are written."""

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

_QUANTILE = 0.975
_ROUNDING = 1e-6  # scores are float32 means, so a smaller relative gap is not a result


class Interval(NamedTuple):
    """A mean and its 95% confidence interval. The bounds are None where there is no spread to estimate."""

    mean: float
    low: float | None
    high: float | None

    @property
    def sign(self) -> int:
        """1 if the whole interval is above zero, -1 if it is below, and otherwise 0."""
        if self.low is None or self.high is None:
            return 0
        return (self.low > 0) - (self.high < 0)

    def __neg__(self) -> "Interval":
        if self.low is None or self.high is None:
            return Interval(-self.mean, None, None)
        return Interval(-self.mean, -self.high, -self.low)

    def __str__(self) -> str:
        if self.low is None or self.high is None:
            return number(self.mean)
        decimals = _decimals(max(abs(self.low), abs(self.high)))
        # Rounding must not hide the interval's width, or which side of zero it is on.
        needed = [self.high - self.low, min(abs(self.low), abs(self.high)) if self.sign else 0.0]
        decimals = next(
            (more for more in range(decimals, decimals + 3) if all(gap == 0 or gap >= 10**-more for gap in needed)),
            decimals + 2,
        )
        mean, low, high = (_write(value, decimals) for value in (self.mean, self.low, self.high))
        return f"{mean} (95% CI {low} to {high})"


def band(per_seed: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The mean over the first axis, and the half-width of its Student t interval (NaN with one seed)."""
    mean, variance, count = _moments(per_seed)
    return mean, stdtrit(count - 1, _QUANTILE) * np.sqrt(variance)


def interval(values: ArrayLike) -> Interval:
    """The mean of `values` with its Student t interval. One value has no interval."""
    mean, margin = band(values)
    return _around(float(mean), float(margin))


def difference(a: ArrayLike, b: ArrayLike) -> Interval:
    """mean(a) - mean(b) with Welch's interval. There is none if either side has one value."""
    (mean_a, variance_a, count_a), (mean_b, variance_b, count_b) = _moments(a), _moments(b)
    gap = 0.0 if math.isclose(mean_a, mean_b, rel_tol=_ROUNDING) else float(mean_a) - float(mean_b)
    variance = float(variance_a + variance_b)
    if not math.isfinite(variance):
        return Interval(gap, None, None)
    if variance == 0:
        return _around(gap, 0.0)
    # Welch-Satterthwaite, on shares of the variance so that tiny variances do not underflow when squared.
    freedom = 1 / ((variance_a / variance) ** 2 / (count_a - 1) + (variance_b / variance) ** 2 / (count_b - 1))
    return _around(gap, float(stdtrit(freedom, _QUANTILE)) * math.sqrt(variance))


def p_value(a: ArrayLike, b: ArrayLike) -> float:
    """Welch's two-sided t-test. It is NaN if either side has one value, or if all values are equal."""
    from scipy.stats import ttest_ind  # slow to import

    with warnings.catch_warnings(action="ignore"):
        return float(ttest_ind(a, b, equal_var=False).pvalue)


def rank_correlation(a: ArrayLike, b: ArrayLike) -> float:
    """Spearman's. It is NaN if either side is constant."""
    from scipy.stats import spearmanr

    with warnings.catch_warnings(action="ignore"):
        return float(spearmanr(a, b).statistic)


def describe(values: ArrayLike) -> str:
    """Such as "0.91 (95% CI 0.88 to 0.94)", or the bare number for one value."""
    return str(interval(values))


def number(value: float) -> str:
    """`value` with the digits that suit its size: 0.020, 0.91, -112.4, 12,345."""
    return _write(value, _decimals(abs(value))) if math.isfinite(value) else "not a finite number"


def steps_to_reach(
    steps: Sequence[int], values: Sequence[float], threshold: float, *, below: bool = False
) -> int | None:
    """The first step whose value is at least `threshold` (at most, if `below`), or None if there is none."""
    for step, value in zip(steps, values, strict=True):
        if value <= threshold if below else value >= threshold:
            return int(step)
    return None


def _moments(values: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64], int]:
    """The mean over the first axis, the variance of that mean, and the count."""
    array = np.asarray(values, dtype=np.float64)
    count = len(array)
    if count == 0:
        raise ValueError("a mean needs at least one value")
    with np.errstate(all="ignore"):
        # Measured from the first value, equal values have a variance of exactly zero.
        offsets = array - array[0]
        shift = offsets.mean(axis=0)
        return array[0] + shift, np.square(offsets - shift).sum(axis=0) / (count * (count - 1)), count


def _around(mean: float, margin: float) -> Interval:
    if not math.isfinite(mean + margin):
        return Interval(mean, None, None)
    return Interval(mean, mean - margin, mean + margin)


def _decimals(size: float) -> int:
    if 0 < size < 0.1:
        return 1 - math.floor(math.log10(size))
    return 2 if size < 10 else 1 if size < 1000 else 0


def _write(value: float, decimals: int) -> str:
    return f"{value:z.3g}" if decimals > 6 or abs(value) >= 1e12 else f"{value:z,.{decimals}f}"
