"""Compares two sides when a shared host is at its fastest, and when it is at its slowest.

The host may change state between two turns of one round, so no round can be called fast or slow.
Each side's turns are sorted by their own times instead, and like quarters are compared. Those are
the host's two states only if each state lasted a quarter of the run, and moved the times by more
than either side's own noise. So the results are named for the quarters, and not for the states.
"""

import functools
import math
import statistics
from collections.abc import Sequence
from typing import TYPE_CHECKING

from shimbench.stats import CONFIDENCE, Interval

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

FASTEST, SLOWEST = "fastest quarter", "slowest quarter"
QUARTERS = (FASTEST, SLOWEST)
MIN_ROUNDS = 24
MIN_SPREAD = 1.15
RESAMPLES = 2000


def spread(times: Sequence[float]) -> float:
    fastest, slowest = (sorted(times)[_part(len(times), quarter)] for quarter in QUARTERS)
    return statistics.geometric_mean(slowest) / statistics.geometric_mean(fastest)


def vary(times: Sequence[float]) -> bool:
    """Whether there are enough turns, and far enough apart, to speak of states."""
    return len(times) >= MIN_ROUNDS and spread(times) > MIN_SPREAD


def _part(count: int, quarter: str) -> slice:
    return slice(count // 4) if quarter == FASTEST else slice(count - count // 4, None)


def ratio(times: Sequence[float], other: Sequence[float], quarter: str) -> Interval:
    """`other`'s time over `times`', each the geometric mean of its fastest or slowest quarter.

    Both have one time for each round. The interval is a percentile bootstrap over rounds.
    """
    import numpy as np

    (ours, resampled), (theirs, beside) = (_means(tuple(side), quarter) for side in (times, other))
    low, high = np.exp(
        np.quantile(beside - resampled, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    )
    return Interval(math.exp(theirs - ours), (float(low), float(high)), len(times))


@functools.lru_cache(maxsize=64)
def _means(times: tuple[float, ...], quarter: str) -> tuple[float, "NDArray[np.float64]"]:
    """A quarter's mean logarithm, and that in each resample. One seed keeps the sides paired."""
    import numpy as np

    logs, part = np.log(times), _part(len(times), quarter)
    rounds = np.random.default_rng(0).integers(0, len(times), (RESAMPLES, len(times)))
    return float(np.sort(logs)[part].mean()), np.sort(logs[rounds])[:, part].mean(axis=1)
