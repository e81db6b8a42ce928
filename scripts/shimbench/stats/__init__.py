"""Intervals and tests. No I/O."""

from shimbench.stats.intervals import (
    CONFIDENCE,
    Interval,
    corrected,
    from_logs,
    mean,
    share,
    unpaired,
    weakest,
)

__all__ = [
    "CONFIDENCE",
    "Interval",
    "corrected",
    "from_logs",
    "mean",
    "share",
    "unpaired",
    "weakest",
]
