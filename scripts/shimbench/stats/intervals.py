"""Intervals from rounds.

A round is the unit of replication: values inside one share its process layout and the host's
state, so they are not independent. Work is on logarithms, where a ratio is a difference and a
slow spell of the host cancels between the two sides.
"""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

CONFIDENCE = 0.95
WIDEST = math.log(4)
"""Rounds that cannot place a ratio within a factor of four are too few to give an interval."""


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
    n, centre = len(values), statistics.fmean(values)
    if n < 2:
        return Interval(centre, None, n)
    half = _t(n, confidence) * statistics.stdev(values) / math.sqrt(n)
    return Interval(centre, (centre - half, centre + half), n, count_outliers(values))


def from_logs(logs: Sequence[float], confidence: float = CONFIDENCE) -> Interval:
    """The geometric mean of the values whose logarithms these are, with Student's t interval."""
    log = mean(logs, confidence)
    half = log.ends[1] - log.value
    bounds = _around(math.exp(log.value), -half, half) if log.bounds else None
    return Interval(math.exp(log.value), bounds, log.rounds, log.outliers, logs=logs)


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


def _t(rounds: int, confidence: float) -> float:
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
    first, _, third = statistics.quantiles(values, n=4, method="inclusive")
    margin = 3 * (third - first)
    return sum(not first - margin <= value <= third + margin for value in values)


def corrected(comparisons: int, confidence: float = CONFIDENCE) -> float:
    """Bonferroni: the confidence at which that many intervals all hold together."""
    return 1 - (1 - confidence) / max(comparisons, 1)
