"""One row for each estimate."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from shimbench.present.wording import printable
from shimbench.report.render.json_ import fields
from shimbench.report.reports import Report

COLUMNS = (
    *("study", "cpu", "openssl", "partial", "subject", "label", "baseline", "case", "metric"),
    *("unit", "value", "low", "high", "rounds", "outliers", "verdict"),
)
# A spreadsheet would run what follows. In many locales it also starts a cell at a semicolon.
FORMULA = re.compile(r'(?:^|;)(?=[ "]*[-=+@])')


def render(reports: Sequence[Report]) -> str:
    rows = []
    for report in reports:
        run = report.run
        for estimate in report.summary.estimates:
            config = run.configs.get(estimate.subject)
            row = fields(estimate) | {
                "study": run.study,
                "cpu": run.machine.name,
                "openssl": (config.openssl if config else run.openssl).version,
                "partial": "true" if run.partial else "false",
                "label": config.label if config else None,
            }
            rows.append([row[column] for column in COLUMNS])
    return text(COLUMNS, rows)


def text(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    written = io.StringIO()
    csv.writer(written, lineterminator="\n").writerows([columns, *(map(_cell, r) for r in rows)])
    return written.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.9g}"
    if isinstance(value, str):
        return FORMULA.sub(r"\g<0>'", printable(value))
    return value
