"""Several runs of one study in one table: a column for each CPU and OpenSSL version."""

from collections import Counter
from collections.abc import Sequence

from shimbench.data.model import IMPORTED
from shimbench.importer import comparison
from shimbench.present import cells
from shimbench.present.summary import Estimate, Ratio, Table
from shimbench.report import draw, overlay
from shimbench.report.reports import Report, reaches

CAVEAT = (
    "A column is one run. A measured one has 95% confidence intervals: speed against its own stock "
    "OpenSSL, unless the title or the row says otherwise. Measured rates from different runs are "
    "never divided or pooled."
)


def tables(reports: Sequence[Report]) -> list[Table]:
    """A table for each case that several runs share. Runs that differ in reach stay apart."""
    imports = _imports(reports)
    pasted = comparison.tables(overlay.sheet(imports)) if imports else []
    groups: dict[tuple[str, str, bool], list[Report]] = {}
    reports = sorted(reports, key=lambda r: (r.run.machine.cpu, r.run.openssl.version))
    for report, reach in zip(reports, reaches(reports), strict=True):
        groups.setdefault((report.run.study, reach, report.run.partial), []).append(report)
    studies = Counter(study for study, _, _ in groups)
    return pasted + [
        table
        for (study, reach, _), group in groups.items()
        for table in _group(group, f" (reach: {reach})" if studies[study] > 1 else "")
    ]


def figures(reports: Sequence[Report]) -> dict[str, draw.Frame]:
    """An overlay for each study that has a few runs with ratios, and one of imports."""
    groups = {IMPORTED: _imports(reports)}
    for report in reports:
        if overlay.has_rows(report):
            groups.setdefault(report.run.study, []).append(report)
    return {
        study: overlay.frame(group, overlay.chart(group, overlay.Subset()))
        for study, group in groups.items()
        if 1 < len(group) <= overlay.MAX_RUNS
    }


def _imports(reports: Sequence[Report]) -> list[Report]:
    """In the order given, since the first is "before". None unless two share a case."""
    imports = [report for report in reports if report.run.study == IMPORTED]
    cases = Counter(case for report in imports for case in report.run.settings["cases"])
    return imports if max(cases.values(), default=0) > 1 else []


def _group(reports: Sequence[Report], remark: str) -> list[Table]:
    cases: dict[tuple[str, str, str], dict[str, dict[int, Estimate]]] = {}
    for column, report in enumerate(reports):
        for estimate in report.summary.estimates:
            if estimate.is_ratio:
                rows = cases.setdefault((estimate.case, estimate.metric, estimate.unit), {})
                rows.setdefault(report.row_name(estimate), {})[column] = estimate
    headings = _headings(reports)
    metrics = Counter((case, unit) for case, _, unit in cases)
    found = []
    for (case, metric, unit), rows in cases.items():
        columns = sorted({column for row in rows.values() for column in row})
        if len(columns) < 2:
            continue
        word = cells.for_ratios(e.interval for row in rows.values() for e in row.values())
        title = f"{reports[0].run.study}: {case}" + f", {metric}" * (metrics[case, unit] > 1)
        title += f" ({unit})" * (unit != Ratio.SPEED)
        body = [
            [name, *(word(row[column].interval) if column in row else "" for column in columns)]
            for name, row in rows.items()
        ]
        found.append(Table(title + remark, ["", *(headings[c] for c in columns)], body))
    return found


def _headings(reports: Sequence[Report]) -> list[str]:
    plain = [" · ".join(report.context) for report in reports]
    schedules = {str(report.run.settings.get("schedule")) for report in reports}
    return [
        heading
        + (f" · {report.run.settings.get('schedule')}" if len(schedules) > 1 else "")
        + (f" · {report.name}" if plain.count(heading) > 1 else "")
        for heading, report in zip(plain, reports, strict=True)
    ]
