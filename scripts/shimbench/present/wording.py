"""How numbers are put into words, the same in tables, titles and notes."""

import math
from collections.abc import Iterable, Mapping

from shimbench.data.config_names import STOCK
from shimbench.data.model import Run
from shimbench.stats import Interval

TOO_FEW = "too few rounds"
NEVER_SLOWER = 0.98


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


def amount(level: Interval, unit: str = "") -> str:
    """For a table: "2,220 ±1.3%". Nanoseconds get the unit that suits them."""
    digits = max(0, 2 - math.floor(math.log10(abs(level.value) or 1)))
    spread = f" ±{100 * abs(level.half_width):.1f}%" if level.bounds and level.value else ""
    value = duration(level.value) if unit == "ns" else f"{level.value:,.{digits}f} {unit}"
    return value.rstrip() + spread


def duration(ns: float) -> str:
    """Three digits and a unit: "1.25 ms"."""
    ns = float(f"{ns:.3g}")
    power = min(max(int(math.log10(abs(ns) or 1) // 3), 0), 3)
    return f"{ns / 1000**power:g} {('ns', 'µs', 'ms', 's')[power]}"


def verdict(ratio: Interval) -> str:
    """Never says "equal": without a detectable difference, it says how large one could hide."""
    if ratio.decided:
        return "faster" if ratio.value > 1 else "slower"
    if ratio.among(ratio.rows).bounds is None or ratio.furthest > 0.5:
        return TOO_FEW
    return f"no detectable difference (within ±{math.ceil(1000 * ratio.furthest) / 10:.1f}%)"


def finding(ratio: Interval) -> str:
    """For a sentence: "2.6% faster (1.7 to 3.5%)", or the verdict where there is no difference."""
    if verdict(ratio) == TOO_FEW:
        return f"{percent(ratio.value)} ({TOO_FEW})"
    if not ratio.decided:
        return verdict(ratio)
    if ratio.value > 1 and are_large([ratio]):
        return f"{times(ratio)} as fast"
    low, high = sorted(100 * abs(end - 1) for end in ratio.ends)
    return f"{100 * abs(ratio.value - 1):.1f}% {verdict(ratio)} ({low:.1f} to {high:.1f}%)"


def is_never_slower(ratio: Interval) -> bool:
    return ratio.bounds is not None and ratio.bounds[0] >= NEVER_SLOWER


def never_slower(subject: str, ratios: Mapping[str, Interval], listed: bool = True) -> str:
    short = [case for case, ratio in ratios.items() if not is_never_slower(ratio)]
    return (
        f"In {len(ratios) - len(short)} of {count(len(ratios), 'case')} {subject} is never "
        f"slower: the interval's lower end is at least {NEVER_SLOWER}×."
        + (f" The others: {', '.join(short)}." if listed and 0 < len(short) < len(ratios) else "")
    )


def noise_warnings(controls: Mapping[str, Interval], side: str = "stock") -> list[str]:
    """Where a side differs from itself, allowing for the number of places looked at."""
    return [
        f"{side.capitalize()} differs from {side} in {place} by {change(control)}: "
        "distrust differences of that size."
        for place, control in controls.items()
        if control.among(len(controls)).excludes(1)
    ]


def against(run: Run, config: str, baseline: str | None) -> str:
    """A row's name. By label, so that a kernel standing in for AVX-512 never shares its row."""
    names = dict.fromkeys([config, *[baseline] * (baseline not in (None, STOCK))])
    return " against ".join(
        run.label(name) if name in run.configs else name.replace("-", " ") for name in names if name
    )


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """One line, without the control characters that would corrupt XML or steer a terminal."""
    return "".join(c if c.isprintable() else "?" for c in " ".join(text.split()))
