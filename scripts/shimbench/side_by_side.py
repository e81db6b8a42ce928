"""Several runs of one study in one table: a column for each CPU and OpenSSL version."""

from collections import Counter
from collections.abc import Sequence

from shimbench import analysis, wording
from shimbench.compare import EFFECTS
from shimbench.configs import ON_SIMD, STOCK
from shimbench.reports import Report
from shimbench.summary import Estimate, Table

CAVEAT = (
    "A column is one run: speed against its own stock OpenSSL, unless the row names another "
    "baseline or an effect, with 95% confidence intervals. Rates from different runs are never "
    "divided or pooled."
)
# From here on a ratio reads better as a multiple than as a percentage.
LARGE_RATIO = 1.5


def tables(reports: Sequence[Report]) -> list[Table]:
    """A table for each case that several runs share. Runs that differ in reach stay apart."""
    groups: dict[tuple[str, str, bool], list[Report]] = {}
    for report in sorted(reports, key=lambda r: (r.run.machine.cpu, r.run.openssl.version)):
        run = report.run
        groups.setdefault((run.study, run.reach, run.partial), []).append(report)
    studies = Counter(study for study, _, _ in groups)
    return [
        table
        for (study, reach, _), group in groups.items()
        for table in _group(group, f" (reach: {reach})" if studies[study] > 1 else "")
    ]


def _group(reports: Sequence[Report], remark: str) -> list[Table]:
    cases: dict[tuple[str, str], dict[str, dict[int, Estimate]]] = {}
    for column, report in enumerate(reports):
        for estimate in report.summary.estimates:
            if estimate.unit == "ratio":
                rows = cases.setdefault((estimate.case, estimate.metric), {})
                rows.setdefault(_row_name(report, estimate), {})[column] = estimate
    headings = _headings(reports)
    metrics = Counter(case for case, _ in cases)
    found = []
    for (case, metric), rows in cases.items():
        columns = sorted({column for row in rows.values() for column in row})
        if len(columns) < 2:
            continue
        largest = max(e.interval.value for row in rows.values() for e in row.values())
        word = wording.times if largest >= LARGE_RATIO else wording.change
        title = f"{reports[0].run.study}: {case}" + (f", {metric}" if metrics[case] > 1 else "")
        cells = [
            [name, *(word(row[column].interval) if column in row else "" for column in columns)]
            for name, row in rows.items()
        ]
        found.append(Table(title + remark, ["", *(headings[c] for c in columns)], cells))
    return found


def _row_name(report: Report, estimate: Estimate) -> str:
    """By label, so that a kernel standing in for AVX-512 never shares its row."""

    if estimate.subject in EFFECTS and ON_SIMD in report.run.configs:
        return f"effect: {analysis.effect_labels(report.run)[estimate.subject]}"

    def label(name: str) -> str:
        return report.run.label(name) if name in report.run.configs else name.replace("-", " ")

    baseline = estimate.baseline or STOCK
    return label(estimate.subject) + ("" if baseline == STOCK else f" against {label(baseline)}")


def _headings(reports: Sequence[Report]) -> list[str]:
    plain = [" · ".join(report.context) for report in reports]
    schedules = {str(report.run.settings.get("schedule")) for report in reports}
    return [
        heading
        + (f" · {report.run.settings.get('schedule')}" if len(schedules) > 1 else "")
        + (f" · {report.name}" if plain.count(heading) > 1 else "")
        for heading, report in zip(plain, reports, strict=True)
    ]
