"""Intervals from rounds.

A round is the unit of replication: values inside one share its process layout and the host's
state, so they are not independent. Work is on logarithms, where a ratio is a difference and a
slow spell of the host cancels between the two sides.
"""

import functools
import math
import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

CONFIDENCE = 0.95
WIDEST = math.log(4)
"""Rounds that cannot place a ratio within a factor of four are too few to give an interval."""


class Contrast(NamedTuple):
    """A weighted sum of configurations' log speeds, averaged over cases."""

    weights: Mapping[str, float]
    cases: Sequence[str]
    metric: str


@dataclass(frozen=True)
class Interval:
    """An estimate and its confidence interval. Too few rounds give no bounds."""

    value: float
    bounds: tuple[float, float] | None
    rounds: int
    outliers: int = 0
    rows: int = field(default=1, compare=False, kw_only=True)
    """How many comparisons stand beside it. "Faster" and "slower" allow for them."""
    logs: Sequence[float] = field(default=(), compare=False, repr=False, kw_only=True)
    """Each round's logarithm, if it was made from those: for comparing it with another run's."""
    contrast: Contrast | None = field(default=None, compare=False, repr=False, kw_only=True)
    """What gave those logarithms, if they are a plain contrast: for repeating it on another run."""

    def excludes(self, value: float) -> bool:
        return self.bounds is not None and not self.bounds[0] <= value <= self.bounds[1]

    def among(self, rows: int) -> "Interval":
        """A ratio's 95% interval, widened so that this many hold together.

        Judge by it whatever is one of many rows, or was picked from them as the best or worst.
        """
        if self.bounds is None or rows <= 1:
            return self
        factor = _t(self.rounds, corrected(rows)) / _t(self.rounds, CONFIDENCE)
        below, above = (factor * math.log(end / self.value) for end in self.bounds)
        return replace(self, bounds=_around(self.value, below, above), rows=1)

    @property
    def decided(self) -> bool:
        """For a ratio: whether it differs from 1, allowing for its rows."""
        return self.among(self.rows).excludes(1)

    def scaled(self, factor: float) -> "Interval":
        bounds = self.bounds and (factor * self.bounds[0], factor * self.bounds[1])
        return Interval(factor * self.value, bounds, self.rounds, self.outliers)

    @property
    def ends(self) -> tuple[float, float]:
        """The bounds, or the bare value twice."""
        return self.bounds or (self.value, self.value)

    @property
    def furthest(self) -> float:
        """For a ratio: how far from 1 the truth may be."""
        return max(abs(end - 1) for end in self.ends)

    @property
    def half_width(self) -> float:
        """Relative to the value."""
        low, high = self.ends
        return (high - low) / 2 / self.value


def mean(values: Sequence[float], confidence: float = CONFIDENCE) -> Interval:
    """The arithmetic mean, with Student's t interval."""
    centre, half = _centre_and_half(values, confidence)
    bounds = None if half is None else (centre - half, centre + half)
    return Interval(centre, bounds, len(values), count_outliers(values))


def from_logs(logs: Sequence[float], confidence: float = CONFIDENCE) -> Interval:
    """The geometric mean of the values whose logarithms these are, with Student's t interval."""
    centre, half = _centre_and_half(logs, confidence)
    bounds = None if half is None else _around(math.exp(centre), -half, half)
    return Interval(math.exp(centre), bounds, len(logs), count_outliers(logs), logs=logs)


def _centre_and_half(values: Sequence[float], confidence: float) -> tuple[float, float | None]:
    n, centre = len(values), statistics.fmean(values)
    return centre, _t(n, confidence) * _standard_error(values, centre) if n > 1 else None


def unpaired(now: Sequence[float], then: Sequence[float], confidence: float) -> Interval:
    """The ratio of two geometric means, from logarithms, with Welch's interval."""
    centres = statistics.fmean(now), statistics.fmean(then)
    ratio = math.exp(centres[0] - centres[1])
    if min(len(now), len(then)) < 2:
        return Interval(ratio, None, len(now))
    first, second = _standard_error(now, centres[0]), _standard_error(then, centres[1])
    half = error = math.hypot(first, second)
    if error:
        inverse = (first / error) ** 4 / (len(now) - 1) + (second / error) ** 4 / (len(then) - 1)
        half *= _t(1 / inverse + 1, confidence)
    return Interval(ratio, _around(ratio, -half, half), len(now))


def share(parts: Sequence[float], wholes: Sequence[float]) -> Interval:
    """The sum of the parts over that of the wholes, so that a long run weighs more than a short.

    The interval is Student's, on the ratio's linear approximation, and stays within 0 and 1.
    """
    whole = statistics.fmean(wholes)
    ratio = statistics.fmean(parts) / whole
    found = mean([ratio + (p - ratio * w) / whole for p, w in zip(parts, wholes, strict=True)])
    low, value, high = (min(max(end, 0.0), 1.0) for end in (found.ends[0], ratio, found.ends[1]))
    return replace(found, value=value, bounds=found.bounds and (low, high))


def weakest(ratios: Mapping[str, Interval]) -> tuple[str, Interval]:
    """The lowest of several ratios. Its interval holds the true lowest, whichever that is."""
    case = min(ratios, key=lambda case: ratios[case].value)
    together = [ratio.among(len(ratios)).bounds for ratio in ratios.values()]
    known = [bounds for bounds in together if bounds]
    if len(known) < len(together):
        return case, replace(ratios[case], bounds=None)
    lows, highs = zip(*known, strict=True)
    return case, replace(ratios[case], bounds=(min(lows), min(highs)))


def _standard_error(values: Sequence[float], centre: float) -> float:
    """statistics.stdev works in exact fractions, and takes fifty times as long."""
    n = len(values)
    if values[0] == values[-1] and values.count(values[0]) == n:  # their mean may be rounded
        return 0.0
    return math.dist(values, [centre] * n) / math.sqrt(n * (n - 1))


@functools.lru_cache(maxsize=1024)
def _t(rounds: float, confidence: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(rounds - 1, (1 + confidence) / 2))


def _around(value: float, below: float, above: float) -> tuple[float, float] | None:
    """Bounds at these distances, in logarithms."""
    if max(-below, above) > WIDEST:
        return None
    return value * math.exp(below), value * math.exp(above)


def count_outliers(values: Sequence[float]) -> int:
    """Values beyond Tukey's outer fences. They are flagged, never dropped."""
    if len(values) < 8:
        return 0
    ordered = sorted(values)
    first, _, third = statistics.quantiles(ordered, n=4, method="inclusive")
    margin = 3 * (third - first)
    return (
        len(values) - bisect_right(ordered, third + margin) + bisect_left(ordered, first - margin)
    )


def corrected(comparisons: int, confidence: float = CONFIDENCE) -> float:
    """Bonferroni: the confidence at which that many intervals all hold together."""
    return 1 - (1 - confidence) / max(comparisons, 1)
