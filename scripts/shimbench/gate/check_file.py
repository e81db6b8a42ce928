"""Writes and reads check.json, which is all that is left of a check that measured nothing."""

import dataclasses
import json
import math
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, get_args

from shimbench.data.model import Build, Json, Machine, Run
from shimbench.errors import InputError
from shimbench.gate.outcome import Outcome
from shimbench.gate.rule import Comparison, Finding, Rule, Verdict
from shimbench.present.summary import Estimate, Summary
from shimbench.stats import Interval

FILE = "check.json"
STUDY = "check"
MAX_BYTES = 16 << 20
UNKNOWN_MACHINE = Machine("unknown CPU", 0, [], "")
UNKNOWN_OPENSSL = "unknown OpenSSL"


@dataclass(frozen=True)
class Record:
    """An outcome, and where it comes from."""

    outcome: Outcome
    started: str
    commit: str | None
    machine: Machine
    openssl: str = UNKNOWN_OPENSSL

    def as_run(self) -> Run:
        """Without rounds: what a report needs to stand beside the others."""
        build = Build("", self.openssl, [])
        command = ["shimbench", STUDY]
        return Run(
            STUDY,
            command,
            self.started,
            0,
            self.commit,
            self.machine,
            build,
            {},
            {},
            {},
            {},
            0,
            finished=True,
        )

    def as_summary(self) -> Summary:
        outcome = self.outcome
        if outcome.failure:
            return Summary(outcome.headline, "The check failed before it measured anything.")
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
        elif run.study != "builds":
            summary.headline += f" {self.outcome.headline}"
            self._show(summary, figure="check")

    def _show(self, summary: Summary, figure: str) -> None:
        summary.tables.append(self.outcome.table)
        summary.figures[figure] = self.outcome.figure
        summary.notes += [note for note in self.outcome.remarks if note not in summary.notes]


def dumps(record: Record) -> str:
    outcome = record.outcome
    document = {
        "schema": 1,
        "verdict": outcome.verdict,
        "exit_code": outcome.status,
        "headline": outcome.headline,
        "failure": outcome.failure,
        "baseline": outcome.baseline,
        "started": record.started,
        "commit": record.commit,
        "machine": dataclasses.asdict(record.machine),
        "openssl": record.openssl,
        "threshold_percent": outcome.rule.threshold,
        "looks": list(outcome.rule.looks),
        "confidence_each": outcome.rule.confidence(len(outcome.findings)),
        "comparisons": [
            {
                "config": finding.comparison.config,
                "label": finding.comparison.label,
                "case": finding.comparison.case,
                "ratio": finding.ratio.value,
                "interval": finding.ratio.bounds,
                "rounds": finding.ratio.rounds,
                "threshold_percent": finding.threshold,
                "verdict": finding.verdict,
            }
            for finding in outcome.findings
        ],
        "context": list(outcome.context),
        "notes": list(outcome.notes),
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def load(directory: Path, run: Run | None = None) -> Record | None:
    """None if no check was made there. A file of release 0.1 takes its origin from `run`."""
    file = directory / FILE
    if not file.is_file():
        return None
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file}: larger than {MAX_BYTES >> 20} MiB, which no check writes")
    written = f"{datetime.fromtimestamp(file.stat().st_mtime, UTC):%Y-%m-%dT%H:%M:%SZ}"
    try:
        document = json.loads(file.read_bytes())
        if document["schema"] != 1:
            raise InputError(f"{file}: format {document['schema']!r}: upgrade shimbench")
        outcome = _outcome(document)
        if "started" in document:
            commit, machine = document["commit"], Machine(**document["machine"])
            origin = _text(document["started"]), commit and _text(commit)
            _text(machine.cpu)
            return Record(outcome, *origin, machine, _text(document["openssl"]))
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(f"{file}: damaged: {error!r}") from None
    if run:
        return Record(outcome, run.started, run.commit, run.machine, run.openssl.version)
    return Record(outcome, written, None, UNKNOWN_MACHINE)


def _outcome(document: Json) -> Outcome:
    rule = Rule(float(document["threshold_percent"]), list(document["looks"]))
    findings = [_finding(each, rule) for each in document["comparisons"]]
    failure = None if findings else _text(document["failure"])
    context, notes = ([*map(_text, document[name])] for name in ("context", "notes"))
    return Outcome(rule, findings, failure, context, notes, _text(document.get("baseline", "")))


def _finding(fields: Json, rule: Rule) -> Finding:
    value, *ends = numbers = [float(n) for n in (fields["ratio"], *(fields["interval"] or ()))]
    threshold = float(fields.get("threshold_percent", rule.threshold))
    if not all(0 < n < math.inf for n in numbers) or not 0 <= threshold < 100:
        raise ValueError("an impossible ratio or threshold")
    if fields["verdict"] not in get_args(Verdict):
        raise ValueError("an unknown verdict")
    comparison = Comparison(
        _text(fields["config"]), _text(fields["label"]), _text(fields["case"]), ()
    )
    ratio = Interval(value, (ends[0], ends[1]) if ends else None, int(fields["rounds"]))
    return Finding(comparison, ratio, fields["verdict"], threshold)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r:.40} is not text")
    return value
