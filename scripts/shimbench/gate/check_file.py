"""Writes and reads check.json, which is all that is left of a check that measured nothing."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from shimbench.data import migration, store
from shimbench.data.model import UNKNOWN_MACHINE, Build, Machine, Run
from shimbench.gate import commits, comparisons
from shimbench.gate.kernels import Coverage
from shimbench.gate.outcome import Outcome
from shimbench.gate.rule import Comparison, Finding, Rule, Verdict
from shimbench.present.summary import Estimate, Summary
from shimbench.stats import Interval

FILE = "check.json"
STUDY = "check"
UNKNOWN_OPENSSL = "unknown OpenSSL"

Ratio = Annotated[float, Meta(gt=0, lt=1e300)]
Percent = Annotated[float, Meta(ge=0, lt=100)]


class Origin(Struct):
    started: str
    commit: str | None
    """Of the thing measured."""
    machine: Machine
    openssl: str = UNKNOWN_OPENSSL

    @classmethod
    def of(cls, run: Run) -> "Origin":
        return cls(run.started, commits.of(run), run.machine, run.openssl.version)


class _Row(Struct):
    config: str
    label: str
    case: str
    ratio: Ratio
    interval: tuple[Ratio, Ratio] | None
    rounds: int
    threshold_percent: Percent
    verdict: Verdict


class _Outcome(Struct):
    failure: str | None
    baseline: str
    threshold_percent: Percent
    looks: list[int]
    comparisons: list[_Row]
    context: list[str]
    notes: list[str]
    kernels: Coverage | None
    metrics: list[str]


class Record(NamedTuple):
    outcome: Outcome
    origin: Origin

    def as_run(self) -> Run:
        """Without rounds: what a report needs to stand beside the others."""
        origin = msgspec.structs.asdict(self.origin)
        origin["commit"] = None  # a run's is libshim's
        origin["openssl"] = Build("", self.origin.openssl, [])
        return Run(study=STUDY, command=["shimbench", STUDY], finished=True, **origin)

    def as_summary(self) -> Summary:
        outcome = self.outcome
        if outcome.failure:
            method = "The check failed before it measured anything."
            return Summary(outcome.headline, method, notes=outcome.remarks)
        estimates = [
            Estimate(f.comparison.config, f.comparison.case, "speed", f.ratio, baseline="baseline")
            for f in outcome.findings
        ]
        summary = Summary(outcome.headline, "Two stored runs were compared.", [], estimates)
        self._show(summary, figure="")
        return summary

    def add_to(self, summary: Summary, run: Run) -> None:
        """What the run cannot work out from its own samples."""
        if self.outcome.failure:
            summary.headline = self.outcome.headline
            summary.notes += [note for note in self.outcome.remarks if note not in summary.notes]
        elif run.study != "builds":
            summary.headline += f" {self.outcome.headline}"
            self._show(summary, figure="check")

    def _show(self, summary: Summary, figure: str) -> None:
        summary.tables.append(self.outcome.table)
        summary.figures[figure] = self.outcome.figure
        summary.notes += [note for note in self.outcome.remarks if note not in summary.notes]


def dumps(record: Record) -> str:
    outcome, rule = record.outcome, record.outcome.rule
    rows = [
        _Row(c.config, c.label, c.case, ratio.value, ratio.bounds, ratio.rounds, threshold, verdict)
        for c, ratio, verdict, threshold in outcome.findings
    ]
    remarks = [*outcome.context], [*outcome.notes], outcome.kernels, [*outcome.metrics]
    stored = _Outcome(
        outcome.failure, outcome.baseline, rule.threshold, [*rule.looks], rows, *remarks
    )
    document = {
        "schema": 1,
        "verdict": outcome.verdict,
        "exit_code": outcome.status,
        "headline": outcome.headline,
        "confidence_each": rule.confidence(len(rows)),
        **msgspec.to_builtins(record.origin),
        **msgspec.to_builtins(stored),
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def load_with_run(path: Path) -> tuple[Run | None, Record | None]:
    """At least one of the two. A check that measured nothing has no run."""
    alone = (path / FILE).is_file() and not (path / store.RUN_FILE).exists()
    run = None if alone else store.load(path)
    return run, load(path, run)


def load(directory: Path, run: Run | None = None) -> Record | None:
    """None if no check was made there. `run` is the one stored beside it."""
    if not (file := directory / FILE).is_file():
        return None
    written = f"{datetime.fromtimestamp(file.stat().st_mtime, UTC):%Y-%m-%dT%H:%M:%SZ}"
    beside = Origin.of(run) if run else Origin(written, None, UNKNOWN_MACHINE)
    with store.reading(file) as document:
        document = migration.check(document, msgspec.to_builtins(beside))
        stored, origin = msgspec.convert(document, _Outcome), msgspec.convert(document, Origin)
        if not (stored.comparisons or stored.failure):
            raise ValueError("it has neither comparisons nor a failure")
        compared = [Comparison(row.config, row.label, row.case, ()) for row in stored.comparisons]
        if run and compared and not stored.kernels:
            stored.kernels = comparisons.coverage(run, compared)
    findings = [
        Finding(
            comparison,
            Interval(row.ratio, row.interval, row.rounds),
            row.verdict,
            row.threshold_percent,
        )
        for comparison, row in zip(compared, stored.comparisons, strict=True)
    ]
    rule, remarks = Rule(stored.threshold_percent, stored.looks), (stored.context, stored.notes)
    outcome = Outcome(
        rule, findings, stored.failure, *remarks, stored.baseline, stored.kernels, stored.metrics
    )
    return Record(outcome, origin)
