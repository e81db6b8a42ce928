"""What a check found, in words and numbers that any of its formats can use."""

from collections.abc import Sequence
from dataclasses import dataclass

from shimbench import wording
from shimbench.errors import Exit
from shimbench.gate.rule import Finding, Rule, Verdict, overall
from shimbench.summary import Table

STATUS = {"pass": Exit.OK, "fail": Exit.FAILED, "inconclusive": Exit.INCONCLUSIVE}


@dataclass(frozen=True)
class Outcome:
    rule: Rule
    findings: Sequence[Finding] = ()
    failure: str | None = None
    """Why there are no findings: a switch did not take effect, or a child failed."""
    context: Sequence[str] = ()
    notes: Sequence[str] = ()

    @property
    def verdict(self) -> Verdict:
        return "fail" if self.failure else overall(self.findings)

    @property
    def status(self) -> Exit:
        return STATUS[self.verdict]

    @property
    def headline(self) -> str:
        if self.failure:
            return f"Fail: {self.failure}"
        limit = f"more than {self.rule.threshold:g}% slower than the baseline"
        if self.verdict == "pass":
            return f"Pass: nothing measured is {limit}."
        alike = [finding for finding in self.findings if finding.verdict == self.verdict]
        worst = min(alike, key=lambda finding: finding.ratio.value)
        subject = f"{worst.comparison.case} ({worst.comparison.label})"
        change = wording.change(worst.ratio)
        if self.verdict == "fail":
            return f"Fail: {subject} is {limit}: {change}."
        return f"Inconclusive: cannot tell whether {subject} is {limit}: {change}."

    @property
    def method(self) -> str:
        return (
            "The intervals hold together with 95% confidence, allowing for "
            f"{wording.count(len(self.findings), 'comparison')} and "
            f"{wording.count(len(self.rule.looks) + 1, 'look')} at the data."
        )

    @property
    def table(self) -> Table:
        rows = [
            [f"{f.comparison.case}: {f.comparison.label}", wording.change(f.ratio), f.verdict]
            for f in self.findings
        ]
        return Table("Candidate against baseline", ["", "change in speed", "verdict"], rows)

    @property
    def remarks(self) -> list[str]:
        """All that stands under the table."""
        advice = "More rounds may decide it: raise --time-limit or --rounds."
        return [
            *[self.method] * bool(self.findings),
            *self.notes,
            *[advice] * (self.verdict == "inconclusive"),
        ]
