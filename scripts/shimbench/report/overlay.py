"""Chooses estimates from runs of one study, and makes one figure of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from shimbench.data import cpu_mask
from shimbench.data.config_names import STOCK, STOCK_AGAIN
from shimbench.data.model import IMPORTED
from shimbench.errors import InputError
from shimbench.importer import figures
from shimbench.importer.sheet import Sheet
from shimbench.present.figures import scales
from shimbench.present.figures.rows import Mark, Rows, noise_band
from shimbench.present.figures.style import Look, run_look
from shimbench.present.summary import Estimate, Ratio
from shimbench.report.draw import Frame
from shimbench.report.reports import Report, distinct_names, reaches
from shimbench.stats import Interval

By = Literal["cpu", "openssl"]
USUAL_PANELS, MAX_PANELS, MAX_RUNS = 6, 24, 12
QUANTITIES = {
    Ratio.SPEED: "Speed against stock",
    Ratio.TIME: "Time, blinded against unblinded",
    Ratio.CONSTANT_TIME: "Time, constant against variable",
}


@dataclass(frozen=True)
class Subset:
    """Names as in a CSV report. What is left empty is chosen from the runs."""

    configs: Sequence[str] = ()
    cases: Sequence[str] = ()
    metric: str | None = None


def chart(reports: Sequence[Report], subset: Subset, by: By | None = None) -> Rows:
    """A panel for each case, a row for each configuration, and a bar for each run."""
    if len(studies := sorted({report.run.study for report in reports})) > 1:
        raise InputError(f"a figure holds runs of one study, and these are of {', '.join(studies)}")
    if len(reports) > MAX_RUNS:
        raise InputError(f"a figure holds at most {MAX_RUNS} runs: `shimbench trend` takes more")
    if studies == [IMPORTED]:
        return _of_imports(sheet(reports), subset)
    chosen = _choose(reports, subset)
    panels: dict[str, list[Mark]] = {case: [] for case, _, _ in chosen}
    unit, baselines = Ratio(chosen[0][2]), set()
    for (label, look), report in zip(series(reports, by).items(), reports, strict=True):
        for e in _subjects(report, subset):
            if (e.case, e.metric, e.unit) in chosen:
                baselines.add(e.baseline)
                row, band = report.row_name(e), noise(report, e)
                shown, entry = (e.subject, "") if len(reports) == 1 else (look, label)
                panels[e.case].append(Mark(row, e.interval, shown, band, entry))
    axis = QUANTITIES[unit] + ", or as the row says" * (
        unit == Ratio.SPEED and baselines != {STOCK}
    )
    return Rows(_title(panels, unit), panels, axis, bars=True)


def sheet(imports: Sequence[Report]) -> Sheet:
    return Sheet.of(dict(zip(distinct_names(imports), (r.run for r in imports), strict=True)))


def _of_imports(rates: Sheet, subset: Subset) -> Rows:
    """The cases that runs share, or else the rates in one unit."""
    _require("--configs", subset.configs, (column.config for column in rates.columns))
    rates = rates.only(configs=subset.configs)
    _require("--metric", filter(None, [subset.metric]), (case.metric for case in rates.cases))
    rates = rates.only(metric=subset.metric)
    _require("--cases", subset.cases, (case.name for case in rates.cases))
    figure, *others = figures.of(rates.only(cases=subset.cases), every=bool(subset.cases)).values()
    if others and subset.cases:
        raise InputError(
            "--cases: these need more than one figure: name cases that the runs share, or cases "
            "of one unit that they do not"
        )
    return figure


def series(reports: Sequence[Report], by: By | None = None) -> dict[str, Look]:
    """By CPU, unless all have the same. Labels say whatever else tells two runs apart."""
    cpus = [", ".join(filter(None, [r.machine, cpu_mask.label(r.run)])) for r in reports]
    versions = [report.run.openssl.version for report in reports]
    by = by or ("openssl" if len(set(cpus)) == 1 else "cpu")
    groups, others = (cpus, versions) if by == "cpu" else (versions, cpus)
    labels = [
        group + f", {other}" * (len(set(others)) > 1)
        for group, other in zip(groups, others, strict=True)
    ]
    if len(set(reached := reaches(reports))) > 1:
        labels = [f"{text}, reach {reach}" for text, reach in zip(labels, reached, strict=True)]
    order = list(dict.fromkeys(groups))
    return {
        label + f", {name}" * (labels.count(label) > 1): run_look(
            order.index(group), groups[:n].count(group)
        )
        for n, (label, group, name) in enumerate(
            zip(labels, groups, distinct_names(reports), strict=True)
        )
    }


def drawn(reports: Sequence[Report], figure: Rows, by: By | None = None) -> list[Report]:
    """The runs that have a bar in their `chart`."""
    shown = {mark.series for mark in figure.marks}
    if reports[0].run.study == IMPORTED:
        rates = sheet(reports)
        owners = {column.stored for column in rates.columns if column.label in shown}
        named = zip(distinct_names(reports), reports, strict=True)
        return [report for name, report in named if name in owners or not owners]
    pairs = zip(series(reports, by), reports, strict=True)
    return [report for label, report in pairs if label in shown or len(reports) == 1]


def frame(reports: Sequence[Report], figure: Rows, by: By | None = None) -> Frame:
    """Its footer has a line for each run that is drawn."""
    lines = dict.fromkeys(report.provenance for report in drawn(reports, figure, by))
    return Frame(figure, ["\n".join(lines)])


def noise(report: Report, estimate: Estimate) -> tuple[float, float] | None:
    """The band of stock against stock, in the same case."""
    control = report.summary.ratio(STOCK_AGAIN, estimate.case, estimate.metric)
    return noise_band(control.interval) if control and control.unit == estimate.unit else None


def has_rows(report: Report) -> bool:
    return bool(_subjects(report, Subset()))


def _subjects(report: Report, subset: Subset) -> list[Estimate]:
    """Each against stock if it can be. Effects and the control only if they are asked for."""
    wanted = subset.configs or report.run.configs.keys() - {STOCK_AGAIN}
    found = [e for e in report.summary.estimates if e.is_ratio and e.subject in wanted]
    usual = {(e.subject, e.case, e.unit) for e in found if e.baseline == STOCK}
    return [e for e in found if e.baseline == STOCK or (e.subject, e.case, e.unit) not in usual]


def _choose(reports: Sequence[Report], subset: Subset) -> list[tuple[str, str, str]]:
    """Each panel's case, metric and unit. All have one unit, because they share an axis."""
    every = [e for report in reports for e in report.summary.estimates if e.is_ratio]
    if not every or not (subset.configs or any(map(has_rows, reports))):
        raise InputError("these runs have no ratios to overlay or to choose from: plot each whole")
    _require("--configs", subset.configs, (e.subject for e in every))
    pool = [e for report in reports for e in _subjects(report, subset)]
    _require("--cases", subset.cases, (e.case for e in pool))
    pool = [e for e in pool if e.case in subset.cases or not subset.cases]
    _require("--metric", [subset.metric] if subset.metric else [], (e.metric for e in pool))
    pool = [e for e in pool if subset.metric in (None, e.metric)]
    unit = max((e.unit for e in pool), key=lambda unit: unit != Ratio.SPEED)
    metrics = {e.case: e.metric for e in reversed(pool) if e.unit == unit}
    if len(subset.cases) > MAX_PANELS:
        raise InputError(f"--cases: a figure holds at most {MAX_PANELS}")
    _require("--cases", subset.cases, metrics)
    preferred = [case for report in reports for case in report.summary.key_cases if case in metrics]
    usual = list(dict.fromkeys(preferred or (e.case for e in pool if e.unit == unit)))
    cases = dict.fromkeys(subset.cases or usual[:USUAL_PANELS])
    return [(case, metrics[case], unit) for case in cases]


def _require(flag: str, asked: Iterable[str], known: Iterable[str]) -> None:
    choices = dict.fromkeys(known)
    for name in asked:
        if name not in choices:
            raise InputError(f"{flag} {name!r}: choose from {', '.join(map(repr, choices))}")


def _clearance(ratio: Interval) -> tuple[bool, float]:
    """Orders bars by how far their intervals stay from 1. One without an interval is lowest."""
    low, high = ratio.ends
    return bool(ratio.bounds), max(low, 1 / high)


def _title(panels: dict[str, list[Mark]], unit: Ratio) -> str:
    """Reads out the first run's clearest bar, and the other runs' bars beside it."""
    marks = [(case, mark) for case, each in panels.items() for mark in each]
    own = [(case, mark) for case, mark in marks if mark.series == marks[0][1].series]
    case, clearest = max(own, key=lambda pair: _clearance(pair[1].value))
    ratios = [mark.value for _, mark in marks]
    text = scales.of_ratios(ratios).text
    if all(ratio.bounds and not ratio.decided for ratio in ratios):
        low, high = (text(end(e for r in ratios for e in r.ends)) for end in (min, max))
        return f"No detectable difference in any row: the intervals span {low} to {high}."
    values = [mark.value.value for mark in panels[case] if mark.row == clearest.row]
    low, high = (text(end(values)) for end in (min, max))
    span = low if low == high else f"from {low} to {high}"
    measure = "speed" if unit == Ratio.SPEED else "time"
    return (
        f"{case}, {clearest.row}: {measure} {span}"
        + f" in {len(values)} runs" * (len(values) > 1)
        + "."
    )
