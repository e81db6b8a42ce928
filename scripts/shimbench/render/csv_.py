"""One row for each estimate."""

import csv
import io
from collections.abc import Sequence

from shimbench.render.json_ import fields
from shimbench.reports import Report

COLUMNS = (
    *("study", "cpu", "openssl", "partial", "subject", "label", "baseline", "case", "metric"),
    *("unit", "value", "low", "high", "rounds", "outliers", "verdict"),
)


def render(reports: Sequence[Report]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for report in reports:
        run = report.run
        for estimate in report.summary.estimates:
            config = run.configs.get(estimate.subject)
            row = fields(estimate) | {
                "study": run.study,
                "cpu": run.machine.cpu,
                "openssl": (config.openssl if config else run.openssl).version,
                "partial": "true" if run.partial else "false",
                "label": config.label if config else None,
            }
            writer.writerow(_cell(row[column]) for column in COLUMNS)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, str):
        value = " ".join(value.split())
        if value.startswith(("=", "+", "-", "@")):
            return f"'{value}"  # or a spreadsheet would run it as a formula
    return value
