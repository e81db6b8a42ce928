"""Compares two sides when a shared host is at its fastest, and when it is at its slowest.

The host may change state between two turns of one round, so no round can be called fast or slow.
Each side's turns are sorted by their own times instead, and like quarters are compared. Those are
the host's two states only if each state lasted a quarter of the run, and moved the times by more
than either side's own noise. So the results are named for the quarters, and not for the states.
"""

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
    from scipy.stats import bootstrap

    part = _part(len(times), quarter)

    def gap(x: "NDArray[np.float64]", y: "NDArray[np.float64]", axis: int) -> "NDArray[np.float64]":
        return np.asarray((np.sort(y, axis) - np.sort(x, axis))[..., part].mean(axis))

    logs = np.log(times), np.log(other)
    found = bootstrap(
        logs,
        gap,
        paired=True,
        n_resamples=2000,
        confidence_level=CONFIDENCE,
        method="percentile",
        random_state=np.random.default_rng(0),
    )
    low, high = np.exp(found.confidence_interval)
    return Interval(float(np.exp(gap(*logs, axis=-1))), (float(low), float(high)), len(times))
