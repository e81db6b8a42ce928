"""Welch's t-test of a fixed secret against random ones, from each round's moments."""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from shimbench import stats
from shimbench.stats import Interval

THRESHOLD = 4.5
"""Without a leak, one test in about 150,000 has a larger |t|."""
THRESHOLD_CONFIDENCE = math.erf(THRESHOLD / math.sqrt(2))
"""An interval at this confidence is as strict."""


class Moments(NamedTuple):
    """Of one round's timings at one crop."""

    fixed_count: float
    fixed_mean: float
    fixed_variance: float
    random_count: float
    random_mean: float
    random_variance: float

    @property
    def usable(self) -> bool:
        """A crop can empty one class, or leave only one value of a coarse clock."""
        spread = self.fixed_variance + self.random_variance
        return min(self.fixed_count, self.random_count) > 1 and spread > 0

    @property
    def difference(self) -> float:
        return self.fixed_mean - self.random_mean

    @property
    def t(self) -> float:
        squared_error = (
            self.fixed_variance / self.fixed_count + self.random_variance / self.random_count
        )
        return self.difference / math.sqrt(squared_error)


def pooled(turns: Sequence[Moments]) -> Moments:
    """The turns' means weigh alike in both classes, so a change of the host's speed cancels.

    Each variance is the one that gives that mean its standard error.
    """
    both = [m for m in turns if m.fixed_count and m.random_count] or turns[:1]

    def of_class(
        counts: Sequence[float], means: Sequence[float], variances: Sequence[float]
    ) -> tuple[float, float, float]:
        errors = (v / (n or 1) for v, n in zip(variances, counts, strict=True))
        return sum(counts), statistics.fmean(means), sum(counts) * sum(errors) / len(both) ** 2

    columns = list(zip(*both, strict=True))
    return Moments(*of_class(*columns[:3]), *of_class(*columns[3:]))


def combined_t(rounds: Iterable[Moments]) -> float:
    """Stouffer's sum. Unlike pooled timings, it gains no variance when the host changes speed."""
    values = [moments.t for moments in rounds if moments.usable]
    return sum(values) / math.sqrt(len(values)) if values else 0.0


def difference(rounds: Sequence[Moments]) -> Interval | None:
    """Fixed minus random, with Student's t interval over the rounds that kept both classes."""
    values = [m.difference for m in rounds if m.fixed_count and m.random_count]
    return stats.mean(values) if values else None
