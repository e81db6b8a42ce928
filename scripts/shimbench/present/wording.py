"""How numbers are put into words, the same in tables, titles and notes."""

import math
from collections.abc import Iterable

from shimbench.stats import Interval

TOO_FEW = "too few rounds"


def percent(ratio: float) -> str:
    """1.026 is "+2.6%"."""
    value = round(100 * (ratio - 1), 1) + 0.0  # adding zero turns -0.0 into 0.0
    return f"{value:+.1f}%".replace("-", "−")


def change(ratio: Interval) -> str:
    """For a table: "+2.6% [+1.7, +3.5]"."""
    if ratio.bounds is None:
        return percent(ratio.value)
    low, high = (f"{100 * (end - 1):+.1f}".replace("-", "−") for end in ratio.bounds)
    return f"{percent(ratio.value)} [{low}, {high}]"


def times(ratio: Interval) -> str:
    """For a table: "2.31× [2.28, 2.35]"."""
    return bounded(ratio, 2, "×")


def bounded(estimate: Interval, digits: int, unit: str) -> str:
    """With 2 and " ms": "0.27 ms [0.16, 0.37]"."""
    ends = ", ".join(f"{end:.{digits}f}" for end in estimate.bounds or ())
    return f"{estimate.value:.{digits}f}{unit}" + f" [{ends}]" * bool(ends)


def are_large(ratios: Iterable[Interval]) -> bool:
    """Whether they read better as multiples than as percentages."""
    return any(not 1 / 1.5 < ratio.value < 1.5 for ratio in ratios)


def amount(level: Interval) -> str:
    """For a table: "2,220 ±1.3%"."""
    digits = max(0, 2 - math.floor(math.log10(abs(level.value) or 1)))
    spread = f" ±{100 * abs(level.half_width):.1f}%" if level.bounds and level.value else ""
    return f"{level.value:,.{digits}f}{spread}"


def duration(ns: float) -> str:
    """Three digits and a unit: "1.25 ms"."""
    ns = float(f"{ns:.3g}")
    power = min(max(int(math.log10(ns) // 3), 0), 3)
    return f"{ns / 1000**power:g} {('ns', 'µs', 'ms', 's')[power]}"


def verdict(ratio: Interval) -> str:
    """Never says "equal": without a detectable difference, it says how large one could hide."""
    if ratio.decided:
        return "faster" if ratio.value > 1 else "slower"
    if ratio.among(ratio.rows).bounds is None or ratio.furthest > 0.5:
        return TOO_FEW
    return f"no detectable difference (within ±{math.ceil(1000 * ratio.furthest) / 10:.1f}%)"


def finding(ratio: Interval) -> str:
    """For a sentence: "2.6% faster (±0.9)", or the verdict where there is no difference."""
    if verdict(ratio) == TOO_FEW:
        return f"{percent(ratio.value)} ({TOO_FEW})"
    if not ratio.decided:
        return verdict(ratio)
    low, high = sorted(100 * abs(end - 1) for end in ratio.ends)
    return f"{100 * abs(ratio.value - 1):.1f}% {verdict(ratio)} ({low:.1f} to {high:.1f}%)"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """One line, without the control characters that would corrupt XML or steer a terminal."""
    return "".join(c if c.isprintable() else "?" for c in " ".join(text.split()))
