"""Intervals from rounds.

A round is the unit of replication: values inside one share its process layout and the host's
state, so they are not independent. Work is on logarithms, where a ratio is a difference and a
slow spell of the host cancels between the two sides.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Interval:
    """An estimate and its confidence interval. One round gives no interval."""

    value: float
    bounds: tuple[float, float] | None
    rounds: int
    outliers: int = 0

    def excludes(self, value: float) -> bool:
        return self.bounds is not None and not self.bounds[0] <= value <= self.bounds[1]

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
    from scipy.special import stdtrit

    n, centre = len(values), statistics.fmean(values)
    if n < 2:
        return Interval(centre, None, n)
    half = float(stdtrit(n - 1, (1 + confidence) / 2)) * statistics.stdev(values) / math.sqrt(n)
    return Interval(centre, (centre - half, centre + half), n, count_outliers(values))


def from_logs(logs: Sequence[float], confidence: float = CONFIDENCE) -> Interval:
    """The geometric mean of the values whose logarithms these are, with Student's t interval."""
    log = mean(logs, confidence)
    half = min(log.ends[1] - log.value, 100)  # two wild rounds at a high confidence would overflow
    bounds = (math.exp(log.value - half), math.exp(log.value + half)) if log.bounds else None
    return Interval(math.exp(log.value), bounds, log.rounds, log.outliers)


def count_outliers(values: Sequence[float]) -> int:
    """Values beyond Tukey's outer fences. They are flagged, never dropped."""
    if len(values) < 8:
        return 0
    first, _, third = statistics.quantiles(values, n=4, method="inclusive")
    margin = 3 * (third - first)
    return sum(not first - margin <= value <= third + margin for value in values)


def corrected(comparisons: int, confidence: float = CONFIDENCE) -> float:
    """Bonferroni: the confidence at which that many intervals all hold together."""
    return 1 - (1 - confidence) / max(comparisons, 1)
