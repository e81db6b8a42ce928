"""Each call's difference with its interval, the shim's beside stock's."""

from collections import Counter
from collections.abc import Sequence

from shimbench.data.config_names import DEFAULTS, FAST
from shimbench.present.figures.rows import Mark, Rows
from shimbench.present.figures.scales import Scale
from shimbench.present.figures.style import Chart
from shimbench.studies.leakage import words
from shimbench.studies.leakage.findings import Finding, Verdict, ours
from shimbench.studies.leakage.subjects import RSA, Group, Role

AXIS = "Time of a call on the fixed secret, minus that on random ones"
KEY = "Lines: 95% confidence intervals. Nearer to zero is better."
VERDICTS = (
    ' "Larger" and "smaller" compare the distance from zero with stock\'s, allowing for all of the '
    "run's comparisons. Without either word it is unresolved, which does not mean equal."
)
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
    rsa = [f for f in findings if f.test.group in RSA]
    rest = [f for group in Group if group not in RSA for f in findings if f.test.group is group]
    failed = any(f.fault for f in findings)
    marks = [mark for f in rest for mark in _marks(f, f.test.group)]
    parts = _chart(_title(rest, "kernels and wrappers", failed), {"": marks}, rest, 0.1)
    if not rsa:
        return {"": parts}
    panels = {
        title: [mark for f in rsa if f.test.group is group for mark in _marks(f, "")]
        for group, title in PANELS.items()
    }
    whole = _chart(_title(rsa, "RSA's private operation", failed), panels, rsa, 100)
    return {"": whole, "kernels": parts}


def _chart(
    title: str, panels: dict[str, list[Mark]], shown: Sequence[Finding], linear_to: float
) -> Rows:
    key = KEY + VERDICTS * any(f.comparison for f in shown)
    scale = Scale(unit="ns", origin=0, linear_to=linear_to)
    return Rows(title, panels, AXIS, scale=scale, caption=key)


def _marks(finding: Finding, heading: str) -> list[Mark]:
    """None, if the run has no difference for it."""
    if finding.difference is None:
        return []
    side, role = finding.subject.side, finding.subject.role
    text = words.nanoseconds(finding.difference, with_bounds=False)
    if finding.verdict in (Verdict.LARGER, Verdict.SMALLER):
        text += f", {finding.verdict}"
    look = LOOKS.get(side or role, side)
    row = finding.test.label
    return [Mark(row, finding.difference, look, series=side, text=text, heading=heading)]


def _title(shown: Sequence[Finding], what: str, failed: bool) -> str:
    tests = ours(shown)
    verdicts = Counter(f.verdict for f in tests)
    if verdicts[None]:
        first, second = words.signals(shown), words.NO_STOCK
    elif verdicts[Verdict.UNKNOWN]:
        first, second = f"Too few rounds to compare with stock: {what}.", ""
    else:
        larger = verdicts[Verdict.LARGER] or "none"
        first = f"In {what}, the shim's timing difference is larger than stock's"
        second = (
            f"in {larger} of {len(tests)} tests, smaller in {verdicts[Verdict.SMALLER]}, "
            f"and unresolved in {verdicts[Verdict.UNRESOLVED]}."
        )
        if failed:
            first = (
                f"The shim's difference is larger than stock's in {larger} of {len(tests)} tests."
            )
    return f"{words.INCONCLUSIVE}\n{first}" if failed else f"{first}\n{second}".strip()
