"""What a check found, in words and numbers that any of its formats can use."""

from collections.abc import Sequence
from dataclasses import dataclass

from shimbench.errors import Exit
from shimbench.gate.kernels import Coverage
from shimbench.gate.rule import Finding, Rule, Verdict, overall
from shimbench.present import cells, wording
from shimbench.present.figures import scales
from shimbench.present.figures.rows import Mark, Rows
from shimbench.present.summary import Table
from shimbench.studies.compare.summary import CPU_TIME, WALL_TIME

MAX_ROWS = 24
CLOCKS = {WALL_TIME: "wall-clock time", CPU_TIME: "CPU time"}
STATUS = {"pass": Exit.OK, "fail": Exit.FAILED, "inconclusive": Exit.INCONCLUSIVE}


@dataclass(frozen=True)
class Outcome:
    rule: Rule
    findings: Sequence[Finding] = ()
    failure: str | None = None
    """Why there are no findings: a switch did not take effect, or a child failed."""
    context: Sequence[str] = ()
    notes: Sequence[str] = ()
    baseline: str = ""
    """Names it, once it is known."""
    kernels: Coverage | None = None
    metrics: Sequence[str] = ()
    """By which a user's command was judged."""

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
        if self.verdict == "pass" and self._thresholds_differ:
            return self._passed("slower than the baseline by more than its threshold")
        alike = [finding for finding in self.findings if finding.verdict == self.verdict]
        worst = min(alike, key=lambda finding: finding.ratio.value / (100 - finding.threshold))
        limit = f"more than {worst.threshold:g}% slower than the baseline"
        if self.verdict == "pass":
            return self._passed(limit)
        subject = f"{worst.comparison.case} ({worst.comparison.label})"
        change = wording.change(worst.ratio)
        if self.verdict == "fail":
            return f"Fail: {subject} is {limit}: {change}."
        return f"Inconclusive: cannot tell whether {subject} is {limit}: {change}."

    def _passed(self, limit: str) -> str:
        text = f"Pass: nothing measured is {limit}{self._clocks}."
        if self.kernels and 0 < (ran := len(self.kernels.ran)) < len(self.kernels.every):
            return f"{text} It timed {ran} of {len(self.kernels.every)} kernels."
        return text + " It timed none of the shim's kernels." * bool(self.kernels and not ran)

    @property
    def _clocks(self) -> str:
        named = " or ".join(CLOCKS.get(metric, metric) for metric in self.metrics)
        return f" by {named}" * bool(named)

    @property
    def method(self) -> str:
        return (
            "The intervals hold together with 95% confidence, allowing for "
            f"{wording.count(len(self.findings), 'comparison')} and "
            f"{wording.count(len(self.rule.looks) + 1, 'look')} at the data."
        )

    @property
    def table(self) -> Table:
        extra = self._thresholds_differ
        rows = [
            [
                f.comparison.name,
                cells.change(f.ratio),
                *[cells.Number(f.threshold, "−{:g}%".format)] * extra,
                f.verdict,
            ]
            for f in self.findings
        ]
        columns = ["", "change in speed", *["threshold"] * extra, "verdict"]
        return Table("Candidate against baseline", columns, rows)

    @property
    def figure(self) -> Rows:
        shown = [*self.findings]
        key = "Lines: intervals that hold together with 95% confidence. "
        key = key * any(finding.ratio.bounds for finding in shown) + "Shaded: beyond the threshold."
        if len(shown) > MAX_ROWS:
            key += f" The worst {MAX_ROWS} of {len(shown)}."
            shown.sort(key=lambda f: (f.verdict == "pass", f.verdict != "fail", f.ratio.value))
        marks = [
            Mark(
                c.name,
                ratio,
                verdict,
                text=f"{wording.percent(ratio.value)} {verdict}",
                limit=1 - threshold / 100,
            )
            for c, ratio, verdict, threshold in shown[:MAX_ROWS]
        ]
        axis = f"Change in speed against {self.baseline or 'the baseline'}; right is faster"
        return Rows(self.headline, {"": marks}, axis, scale=scales.PERCENT, caption=key)

    @property
    def _thresholds_differ(self) -> bool:
        return len({finding.threshold for finding in self.findings}) > 1

    @property
    def remarks(self) -> list[str]:
        """All that stands under the table."""
        advice = "More rounds may decide it: raise --time-limit or --rounds."
        return [
            *[f"Baseline: {self.baseline}."] * bool(self.baseline),
            *[f"Judged{self._clocks.replace(' or ', ' and ')}."] * bool(self.metrics),
            *(self.kernels.sentences if self.kernels else ()),
            *[self.method] * bool(self.findings),
            *self.notes,
            *[advice] * (self.verdict == "inconclusive"),
        ]
