"""How numbers are put into words, the same in tables, titles and notes."""

import math

from shimbench.stats import Interval


def percent(ratio: float) -> str:
    """1.026 is "+2.6%"."""
    value = round(100 * (ratio - 1), 1) + 0.0  # adding zero turns -0.0 into 0.0
    return f"{value:+.1f}%".replace("-", "−")


def change(ratio: Interval) -> str:
    """For a table: "+2.6% [+1.7, +3.5]"."""
    if ratio.bounds is None:
        return percent(ratio.value)
    low, high = (percent(end).rstrip("%") for end in ratio.bounds)
    return f"{percent(ratio.value)} [{low}, {high}]"


def times(ratio: Interval) -> str:
    """For a table: "2.31× [2.28, 2.35]"."""
    bounds = " [{:.2f}, {:.2f}]".format(*ratio.bounds) if ratio.bounds else ""
    return f"{ratio.value:.2f}×{bounds}"


def amount(level: Interval) -> str:
    """For a table: "2,220 ±1.3%"."""
    digits = max(0, 2 - math.floor(math.log10(abs(level.value) or 1)))
    spread = f" ±{100 * abs(level.half_width):.1f}%" if level.bounds and level.value else ""
    return f"{level.value:,.{digits}f}{spread}"


def verdict(ratio: Interval) -> str:
    """Never says "equal": without a detectable difference, it says how large one could hide."""
    if ratio.bounds is None:
        return "one round, no interval"
    if ratio.excludes(1):
        return "faster" if ratio.value > 1 else "slower"
    return f"no detectable difference (within ±{math.ceil(1000 * ratio.furthest) / 10:.1f}%)"


def finding(ratio: Interval) -> str:
    """For a sentence: "2.6% faster (±0.9)", or the verdict where there is no difference."""
    if ratio.bounds is None:
        return f"{percent(ratio.value)} ({verdict(ratio)})"
    if not ratio.excludes(1):
        return verdict(ratio)
    low, high = sorted(100 * abs(end - 1) for end in ratio.bounds)
    return f"{100 * abs(ratio.value - 1):.1f}% {verdict(ratio)} ({low:.1f} to {high:.1f}%)"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """One line, without the control characters that would corrupt XML or steer a terminal."""
    return "".join(c if c.isprintable() else "?" for c in " ".join(text.split()))
