"""Compares two sides when a shared host is at its fastest, and when it is at its slowest.

The host may change state between two turns of one round, so no round can be called fast or slow.
Each side's turns are sorted by their own times instead. Noise then moves both sides alike, where
sorting by the baseline's times would pass its noise off as a difference between the states.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from shimbench.stats import CONFIDENCE, Interval

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

STATES = ("fast", "slow")
MIN_ROUNDS = 12


def ratio(times: Sequence[float], other: Sequence[float], state: str) -> Interval:
    """`other`'s time over `times`', each the geometric mean of its fastest or slowest quarter.

    Both have one time for each round. The interval is a percentile bootstrap over rounds.
    """
    import numpy as np
    from scipy.stats import bootstrap

    quarter = len(times) // 4
    part = slice(quarter) if state == "fast" else slice(-quarter, None)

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
