"""Each call's difference with its interval, the shim's beside stock's."""

import math
from collections import Counter
from collections.abc import Sequence

from shimbench.data.config_names import DEFAULTS, FAST
from shimbench.present.figures.rows import Mark, Rows
from shimbench.present.figures.scales import Scale
from shimbench.present.figures.style import Chart, marks_key
from shimbench.studies.leakage import words
from shimbench.studies.leakage.findings import Finding, Verdict, ours
from shimbench.studies.leakage.subjects import RSA, Group, Role

AXIS = "Time of a call on the fixed secret, minus that on random ones"
SCALE = Scale(unit="ns", origin=0)
WIDE_SCALE = SCALE._replace(linear_to=0.1)
DECIDED = ' "Larger" and "smaller" are against stock, and allow for the number of comparisons.'
UNRESOLVED = " A row without a verdict is unresolved: it may still differ."
LOOKS = {
    "SHIM_FAST": FAST,
    "shim": DEFAULTS,
    Role.NULL: "null",
    Role.LEAKY: "leaky",
    Role.CLOCK: "clock",
}
PANELS = {Group.BLINDED: "Blinding on", Group.UNBLINDED: "Blinding off"}


def of(findings: Sequence[Finding]) -> dict[str, Chart]:
    """RSA is the main figure, where the run has it."""
    failed = any(f.fault for f in findings)
    rsa = [f for f in findings if f.test.group in RSA]
    rest = [f for group in Group if group not in RSA for f in findings if f.test.group is group]
    marks = [mark for f in rest for mark in _marks(f, f.name, heading=f.test.group)]
    title = _title(rest, "Kernels and wrappers", failed)
    parts = Rows(title, {"": marks}, AXIS, scale=WIDE_SCALE, caption=_key(rest))
    if not rsa:
        return {"": parts}
    panels: dict[str, list[Mark]] = {name: [] for name in PANELS.values()}
    for f in rsa:
        panels[PANELS[f.test.group]] += _marks(f, f.test.label, series=f.subject.side)
    title = _title(rsa, "RSA's private operation", failed)
    return {"": Rows(title, panels, AXIS, scale=SCALE, caption=_key(rsa)), "kernels": parts}


def _key(shown: Sequence[Finding]) -> str:
    if not any(f.difference and f.difference.bounds for f in shown):
        return marks_key("Lines", intervals=False, noise=False)
    key = f"{marks_key('Lines', intervals=True, noise=False)} Nearer to zero is better."
    verdicts = {f.verdict for f in shown}
    key += DECIDED * bool(verdicts & {Verdict.LARGER, Verdict.SMALLER})
    return key + UNRESOLVED * (Verdict.UNRESOLVED in verdicts)


def _marks(finding: Finding, row: str, series: str = "", heading: str = "") -> list[Mark]:
    """None, if the run has no difference for it."""
    if finding.difference is None:
        return []
    text = words.nanoseconds(finding.difference, with_bounds=False)
    if finding.verdict in (Verdict.LARGER, Verdict.SMALLER):
        text += f", {finding.verdict}"
    elif finding.signal and finding.subject.role is Role.OURS and not finding.comparison:
        text += ", signal"
    side = finding.subject.side
    look = LOOKS.get(side or finding.subject.role, side)
    return [Mark(row, finding.difference, look, series=series, text=text, heading=heading)]


def _title(shown: Sequence[Finding], what: str, failed: bool) -> str:
    tests = ours(shown)
    verdicts = Counter(f.verdict for f in tests)
    if verdicts[None]:
        lines = [words.signals(shown), words.NO_STOCK]
    elif verdicts[Verdict.UNKNOWN]:
        lines = [f"{what}: too few rounds to compare with stock."]
    else:
        larger = f"{verdicts[Verdict.LARGER] or 'none'} of {len(tests)} tests"
        stock = [f.comparison.stock for f in tests if f.comparison]
        lines = [
            f"{what}: more leakage than stock's was found in {larger}.",
            f"The shim's intervals lie within ±{_reach(tests)} ns, and stock's within "
            f"±{_reach(stock)} ns.",
        ]
    return "\n".join([words.INCONCLUSIVE, lines[0]] if failed else lines)


def _reach(findings: Sequence[Finding]) -> str:
    ends = (abs(end) for f in findings if f.difference for end in f.difference.ends)
    return f"{math.ceil(max(ends)):,}"
