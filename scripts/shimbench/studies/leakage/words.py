"""The study's answer and its numbers, in words."""

import math
from collections import Counter
from collections.abc import Sequence

from shimbench.present import wording
from shimbench.stats import Interval
from shimbench.studies.leakage.findings import Finding, Verdict, ours
from shimbench.studies.leakage.subjects import RSA, Role

MOST_NAMED = 3
NO_STOCK = "This run's kernels have no stock rows to compare with."
INCONCLUSIVE = "Inconclusive, because a control failed."


def nanoseconds(difference: Interval | None, with_bounds: bool = True) -> str:
    """To two digits of its interval's width: "−5.6 [−10.2, −1.0]"."""
    if difference is None:
        return ""
    low, high = difference.ends
    width = high - low or abs(difference.value) or 1
    digits = min(max(1 - math.floor(math.log10(width)), 0), 3)
    value, lower, upper = (
        f"{round(ns, digits) + 0.0:+,.{digits}f}".replace("-", "−")
        for ns in (difference.value, low, high)
    )
    return f"{value} [{lower}, {upper}]" if difference.bounds and with_bounds else value


def headline(findings: Sequence[Finding]) -> str:
    failed = any(f.fault for f in findings)
    if any(f.comparison for f in findings):
        sentences = [_against_stock(ours(findings)), _in_hiding(ours(findings))]
        sentences.append(_signals_beside_stock(findings))
    else:
        sentences = [signals(findings, MOST_NAMED), NO_STOCK]
    if any(f.signal for f in findings if f.subject.role is Role.CLOCK):
        sentences.append("The CPU alone shows a signal, with no kernel.")
    whole = (
        [INCONCLUSIVE, *sentences] if failed else [*sentences, "The leaky controls were caught."]
    )
    return " ".join(filter(None, whole))


def signals(findings: Sequence[Finding], most_named: int = 0) -> str:
    tests = ours(findings)
    found = sorted((f for f in tests if f.signal), key=lambda f: -f.largest_t)
    if not found:
        return f"No timing signal in any of {len(tests)} tests of the shim's code."
    count = f"A timing signal in {len(found)} of {len(tests)} tests"
    if len(found) > most_named:
        return f"{count}, strongest in {found[0].label}."
    return f"{count}: {'; '.join(f.label for f in found)}."


def _against_stock(tests: Sequence[Finding]) -> str:
    verdicts = Counter(f.verdict for f in tests)
    if verdicts[Verdict.UNKNOWN]:
        return "Too few rounds to say whether the shim leaks more than stock."
    rest = f"less in {verdicts[Verdict.SMALLER]}, with {verdicts[Verdict.UNRESOLVED]} unresolved."
    larger = [
        (f.comparison.excess, f) for f in tests if f.comparison and f.verdict is Verdict.LARGER
    ]
    if not larger:
        return (
            f"On this CPU the shim was found to leak more than stock in none of {len(tests)} "
            f"tests, and {rest}"
        )
    larger.sort(key=lambda pair: -pair[0].value)
    named = "; ".join(f"{f.label}, by {nanoseconds(by)} ns" for by, f in larger[:MOST_NAMED])
    lead = "Most" if len(larger) > MOST_NAMED else "More"
    return (
        f"On this CPU the shim leaks more than stock in {len(larger)} of {len(tests)} tests, and "
        f"{rest} {lead} in {named}."
    )


def _in_hiding(tests: Sequence[Finding]) -> str:
    """Unresolved is not equal, so this says how large an excess could hide."""
    ends = [
        f.comparison.together.ends[1]
        for f in tests
        if f.comparison and f.test.group in RSA and f.verdict is Verdict.UNRESOLVED
    ]
    if not ends:
        return ""
    return (
        f"An unresolved excess in RSA's private operation is at most {wording.duration(max(ends))}."
    )


def _signals_beside_stock(findings: Sequence[Finding]) -> str:
    """A stock row counts once, however many kernels stand beside it."""
    counts = []
    for name, whole in (("RSA's private operation", True), ("kernels and wrappers", False)):
        tests = [f for f in ours(findings) if (f.test.group in RSA) is whole]
        stock = {f.comparison.stock.subject: f.comparison.stock for f in tests if f.comparison}
        if tests:
            counts.append(
                f"in {name}, {sum(f.signal for f in tests)} of the shim's {len(tests)} rows and "
                f"{sum(f.signal for f in stock.values())} of stock's {len(stock)}"
            )
    return f"Rows with a timing signal: {'; '.join(counts)}."
