"""How an axis places and words its numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Literal, NamedTuple

from shimbench.present import wording
from shimbench.stats import Interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Scale(NamedTuple):
    text: Callable[[float], str] = "{:,.1f}".format
    """For the number beside a mark."""
    tick: Callable[[float], str] = "{:,.10g}".format
    unit: str = ""
    origin: float | None = None
    """Where a line is drawn, and bars start."""
    log_from: float = math.inf
    """The axis is logarithmic if its ends are further apart than this factor."""
    linear_to: float = 0
    """If not 0, the axis is linear this far either side of zero, and logarithmic beyond."""

    def label(self, quantity: str, log: bool) -> str:
        beyond = f" beyond ±{self.tick(self.linear_to)}" * bool(self.linear_to)
        remarks = ", ".join(filter(None, [self.unit, f"log scale{beyond}" * log]))
        return quantity + f" ({remarks})" * bool(remarks)

    def is_log(self, low: float, high: float) -> bool:
        return 0 < low * self.log_from < high

    def apply(
        self, axes: Axes, side: Literal["x", "y"], low: float, high: float, ticks: int
    ) -> bool:
        """For values from `low` to `high`. Tells whether the axis is logarithmic."""
        from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator

        axis, set_scale = getattr(axes, f"{side}axis"), getattr(axes, f"set_{side}scale")
        marks = [*MaxNLocator(ticks, steps=[1, 2, 5, 10]).tick_values(low, high)]
        if self.linear_to:
            set_scale("symlog", linthresh=self.linear_to, linscale=0.7)
            decades = sum(math.log10(max(abs(end) / self.linear_to, 1)) + 1 for end in (low, high))
            outward = range(0, 12, math.ceil(decades / (ticks + 2)))
            marks = [0, *(sign * self.linear_to * 10.0**n for n in outward for sign in (-1, 1))]
            marks = [mark for mark in marks if -10 * abs(low) <= mark <= 10 * abs(high)]
        elif self.is_log(low, high):
            set_scale("log")
            decades, first = math.log10(high / low), math.floor(math.log10(low))
            steps = next((s for s in ((1, 2, 5), (1, 3)) if decades * len(s) <= ticks), (1,))
            powers = range(
                first, first + int(decades) + 3, max(1, math.ceil(decades / (ticks + 1)))
            )
            marks = [step * 10.0**power for power in powers for step in steps]
        elif self.origin is not None:  # the line that bars start from needs its tick
            marks = [self.origin, *(m for m in marks if abs(m - self.origin) > (high - low) / 12)]
        axis.set_major_locator(FixedLocator(sorted(marks)))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(lambda value, _: self.tick(value).replace("-", "−"))
        return bool(self.linear_to) or self.is_log(low, high)


def _percent(ratio: float) -> str:
    value = round(100 * (ratio - 1), 6)
    return f"{value:+g}" if value else "0"


def _times(ratio: float) -> str:
    return f"{ratio:.{1 if ratio >= 10 else 2}f}×"


PERCENT = Scale(wording.percent, _percent, "%", origin=1)
TIMES = Scale(_times, "{:g}×".format, "×", origin=1, log_from=12)
DURATION = Scale(wording.duration, wording.duration, origin=0, log_from=5)
"""Of nanoseconds."""


def of_ratios(ratios: Iterable[Interval]) -> Scale:
    """Small differences are percentages, and large ones multiples."""
    return TIMES if wording.are_large(ratios) else PERCENT
