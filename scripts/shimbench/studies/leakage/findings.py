"""What a run's timings show of each call, alone and against stock's."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from shimbench import stats
from shimbench.data.model import Key, Run
from shimbench.present.wording import TOO_FEW
from shimbench.stats import Interval, sizes, welch
from shimbench.stats.welch import Moments
from shimbench.studies.leakage import subjects
from shimbench.studies.leakage.subjects import RSA, Role, Subject, Test

CROPS = ("all", "fastest_99_percent", "fastest_90_percent", "fastest_50_percent")
SHIFT = "shift"
"""With the crops before it, the metrics in the order of the probe's reply."""
USUAL_CROP = "fastest_90_percent"
"""Gives a call's time, and its difference in a run that stored no shifts."""


class Verdict(StrEnum):
    """On the size of a difference, against stock's."""

    LARGER = "larger"
    SMALLER = "smaller"
    UNRESOLVED = "unresolved"
    UNKNOWN = TOO_FEW


@dataclass(frozen=True)
class Comparison:
    stock: "Finding"
    excess: Interval
    """|ours| − |stock's|, in ns."""
    together: Interval
    """The same, widened so that all of the run's comparisons hold together."""

    @property
    def verdict(self) -> Verdict:
        if self.together.bounds is None:
            return Verdict.UNKNOWN
        if not self.together.excludes(0):
            return Verdict.UNRESOLVED
        return Verdict.LARGER if self.together.value > 0 else Verdict.SMALLER


@dataclass(frozen=True)
class Finding:
    test: Test
    subject: Subject
    timings: int
    nanoseconds: float
    """A call's mean time, on random secrets."""
    largest_t: float
    signal: bool
    difference: Interval | None
    """Fixed minus random, in ns."""
    metric: str
    """That the difference is made from."""
    comparison: Comparison | None = None

    @property
    def name(self) -> str:
        """Within its group."""
        return self.test.name(self.subject)

    @property
    def label(self) -> str:
        """Within the run."""
        return f"{RSA[self.test.group]} RSA, {self.name}" if self.test.group in RSA else self.name

    @property
    def verdict(self) -> Verdict | None:
        return self.comparison.verdict if self.comparison else None

    @property
    def fault(self) -> str | None:
        """How it failed, if it is a control."""
        if self.subject.role is Role.NULL and self.signal:
            return "gave a signal"
        if self.subject.role is Role.LEAKY and not self.signal:
            return "gave no signal"
        if self.subject.role is Role.LEAKY and self.verdict in (
            Verdict.UNRESOLVED,
            Verdict.SMALLER,
        ):
            return "was not found to leak more than stock, as happens with few rounds"
        return None


def of(run: Run) -> list[Finding]:
    found = [
        _alone(run, test, subject)
        for test in subjects.tests(run.settings)
        for subject in _timed(run, test)
    ]
    if SHIFT not in run.metrics:
        return found
    confidence = stats.corrected(len(ours(found)))
    return [_compared(run, finding, found, confidence) for finding in found]


def ours(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.subject.role is Role.OURS]


def _timed(run: Run, test: Test) -> list[Subject]:
    """None, if the CPU has no kernel to put beside stock's call."""
    timed = [s for s in test.subjects if run.has(s.config, s.case, CROPS[0])]
    return timed if any(s.role is not Role.STOCK for s in timed) else []


def _alone(run: Run, test: Test, subject: Subject) -> Finding:
    config, case, *_ = subject
    rounds = {
        crop: [Moments(*values) for values in run.samples[Key(config, case, crop)].values()]
        for crop in CROPS
    }
    largest_t = max(abs(welch.combined_t(rounds[crop])) for crop in CROPS)
    signal = largest_t > welch.THRESHOLD
    difference, metric = welch.difference(rounds[USUAL_CROP]), USUAL_CROP
    if SHIFT in run.metrics:
        differences = _differences(run, subject)
        difference, metric = stats.mean(differences), SHIFT
        signal = signal or stats.mean(differences, welch.THRESHOLD_CONFIDENCE).excludes(0)
    timings = round(sum(m.fixed_count + m.random_count for m in rounds[CROPS[0]]))
    nanoseconds = statistics.fmean(m.random_mean for m in rounds[USUAL_CROP])
    return Finding(test, subject, timings, nanoseconds, largest_t, signal, difference, metric)


def _differences(run: Run, subject: Subject) -> list[float]:
    return [ns for (ns,) in run.samples[Key(subject.config, subject.case, SHIFT)].values()]


def _compared(run: Run, finding: Finding, found: list[Finding], confidence: float) -> Finding:
    beside = (f for f in found if f.test is finding.test and f.subject.role is Role.STOCK)
    stock = next(beside, finding)
    if stock is finding:
        return finding
    pair = _differences(run, finding.subject), _differences(run, stock.subject)
    comparison = Comparison(stock, sizes.excess(*pair), sizes.excess(*pair, confidence))
    return replace(finding, comparison=comparison)
