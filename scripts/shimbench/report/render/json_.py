"""The estimates for programs: one object, with an entry under "runs" for each run."""

import json
from collections.abc import Sequence

from msgspec.structs import asdict

from shimbench.data.model import Json
from shimbench.present import wording
from shimbench.present.summary import Estimate, Ratio
from shimbench.report.reports import Report


def render(reports: Sequence[Report]) -> str:
    return json.dumps({"schema": 1, "runs": [_run(report) for report in reports]}, indent=1) + "\n"


def fields(estimate: Estimate) -> Json:
    interval = estimate.interval
    low, high = interval.bounds or (None, None)
    return {
        "subject": estimate.subject,
        "baseline": estimate.baseline,
        "case": estimate.case,
        "metric": estimate.metric,
        "unit": estimate.unit,
        "value": interval.value,
        "low": low,
        "high": high,
        "rounds": interval.rounds,
        "outliers": interval.outliers,
        "verdict": wording.verdict(interval) if estimate.unit == Ratio.SPEED else None,
    }


def _run(report: Report) -> Json:
    run, summary = report.run, report.summary
    return {
        "name": report.name,
        "study": run.study,
        "command": run.command,
        "machine": asdict(run.machine) | {"name": run.machine.name},
        "openssl": asdict(run.openssl),
        "reach": run.reach,
        "partial": run.partial,
        "finished": run.finished,
        "rounds": run.rounds,
        "labels": {name: config.label for name, config in run.configs.items()},
        "headline": summary.headline,
        "method": summary.method,
        "warnings": summary.warnings,
        "notes": summary.notes,
        "estimates": [fields(estimate) for estimate in summary.estimates],
    }
