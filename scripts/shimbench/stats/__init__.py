"""Intervals, tests and the gate's rule. No I/O."""

from shimbench.stats.intervals import (
    CONFIDENCE,
    Interval,
    corrected,
    count_outliers,
    from_logs,
    mean,
    share,
)

__all__ = ["CONFIDENCE", "Interval", "corrected", "count_outliers", "from_logs", "mean", "share"]
