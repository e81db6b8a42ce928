"""The summary of a run with --algorithms: a table for each of `openssl speed`'s."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shimbench import stats
from shimbench.data.config_names import DEFAULTS, FAST, STOCK, STOCK_AGAIN
from shimbench.data.model import BLINDING_CYCLE, Key, Run
from shimbench.measure import schedules
from shimbench.present import cells, wording
from shimbench.present.figures.rows import Mark, Rows
from shimbench.present.speeds import AXIS, PAIRED, Speeds
from shimbench.present.summary import Summary, Table
from shimbench.stats import Interval
from shimbench.system import speed_cases
from shimbench.system.speed_cases import Case

SIDES = {DEFAULTS: "the bare shim", FAST: "SHIM_FAST"}
MOST_ROWS = 24
"""With more cases, the main figure has a row for each table, and each table a figure."""


class Row(NamedTuple):
    case: Case
    speeds: Speeds
    ratios: dict[str, Interval]
    """Against stock, by configuration."""

    @classmethod
    def of(cls, run: Run, case: Case) -> "Row":
        speeds = Speeds(run, schedules.metric(case))
        return cls(case, speeds, {c: speeds.ratio(c, case.name) for c in (STOCK_AGAIN, *SIDES)})


def summarise(run: Run) -> Summary:
    settings = run.settings
    tables = {
        title: [Row.of(run, case) for case in cases]
        for title, cases in speed_cases.by_table(speed_cases.stored(settings)).items()
    }
    rows = [row for table in tables.values() for row in table]
    ratios = {c: {row.case.name: row.ratios[c] for row in rows} for c in (STOCK_AGAIN, *SIDES)}
    summary = Summary(
        _headline(ratios[FAST]),
        f"Each round ran openssl speed -mr for {settings['seconds']} s per operation, one "
        f"algorithm at a time, in random order. {schedules.METHODS[settings['schedule']]} {PAIRED} "
        "An untimed pass first confirmed each switch on RSA from the shim's counts.",
        [_table(run, title, table) for title, table in tables.items()],
        [estimate for row in rows for estimate in row.speeds.estimates([row.case.name])],
        wording.noise_warnings(ratios[STOCK_AGAIN]) + _short_phases(run, rows),
        [wording.never_slower(name, ratios[side], listed=False) for side, name in SIDES.items()],
        key_cases=[row.case.name for row in rows[:2]],
    )
    closing = [_kernels(run, rows), _doubts(rows), _overview(tables)]
    summary.tables += [table for table in closing if table.rows]
    if len(rows) <= MOST_ROWS:
        summary.figures[""] = _by_case(summary.headline, rows)
        return summary
    summary.figures[""] = _by_table(summary.headline, tables)
    for title, table in tables.items():
        finding = _headline({row.case.name: row.ratios[FAST] for row in table})
        summary.figures[title.split()[0].lower()] = _by_case(f"{title}: {finding}", table)
    return summary


def _headline(ratios: Mapping[str, Interval]) -> str:
    if len(ratios) == 1:
        ((case, ratio),) = ratios.items()
        return f"{case} with SHIM_FAST: {wording.finding(ratio)}."
    if sum(wording.verdict(r) == wording.TOO_FEW for r in ratios.values()) > len(ratios) / 2:
        return f"Too few rounds to tell what SHIM_FAST does in these {len(ratios)} cases."
    decided = {case: ratio for case, ratio in ratios.items() if ratio.decided}
    slower = {case: ratio for case, ratio in decided.items() if ratio.value < 1}
    text = (
        f"With SHIM_FAST, {len(decided) - len(slower)} of {len(ratios)} cases are faster, "
        f"{len(slower)} slower, and {len(ratios) - len(decided)} not detectably either."
    )
    if slower:
        case = min(slower, key=lambda case: slower[case].value)
    elif decided:
        case = max(decided, key=lambda case: decided[case].ends[0])
    else:
        return text
    found = wording.finding(ratios[case].among(len(ratios)))
    return f"{text} {'Worst' if slower else 'Best'} is {case}, {found}."


def _short_phases(run: Run, rows: Sequence[Row]) -> list[str]:
    """A phase shorter than one blinding cycle misses the refresh, which is half of its cost."""
    sharing = 1 if run.settings["schedule"] == "sequential" else len(run.configs)
    least = BLINDING_CYCLE * sharing / run.settings["seconds"]
    short = [
        case.name
        for case, speeds, _ in rows
        if case.subject.startswith("rsa")
        and case.operation in ("sign", "decrypt", "decaps")
        and speeds.level(STOCK, case.name).value < least
    ]
    return [
        f"Stock made too few operations a round for blinding's refresh at every {BLINDING_CYCLE}nd "
        f"to show, in {', '.join(short)}: raise --seconds."
    ] * bool(short)


def _table(run: Run, title: str, rows: Sequence[Row]) -> Table:
    word = cells.for_ratios(row.ratios[FAST] for row in rows)
    body = [
        [
            case.name,
            cells.amount(speeds.level(STOCK, case.name)),
            cells.change(ratios[DEFAULTS]),
            word(ratios[FAST]),
            cells.verdict(ratios[FAST]),
        ]
        for case, speeds, ratios in rows
    ]
    unit = run.metrics[rows[0].speeds.metric].unit
    columns = ["", f"stock, {unit}", "shim defaults", "SHIM_FAST", ""]
    return Table(f"{title}: speed against stock", columns, body)


def _kernels(run: Run, rows: Sequence[Row]) -> Table:
    """Add/sub is counted only with a report, which would slow the timed processes."""
    body, report = [], next(iter(run.reports(FAST)), {})
    for family, metric in schedules.CALLS.items():
        counts = {r.case.name: run.samples.get(Key(FAST, r.case.name, metric)) for r in rows}
        served = [
            case for case, rounds in counts.items() if rounds and any(map(any, rounds.values()))
        ]
        otherwise = "not counted" if None in counts.values() else "none"
        body.append(
            [f"{family}={report.get(family, {}).get('kernel')}", ", ".join(served) or otherwise]
        )
    return Table("Cases in which SHIM_FAST's timed processes called a kernel", ["", ""], body)


def _doubts(rows: Sequence[Row]) -> Table:
    """A control that is as wide shows that the case's own noise is the cause."""
    body = [
        [case.name, *(cells.change(ratios[config]) for config in (FAST, STOCK_AGAIN))]
        for case, _, ratios in rows
        if not wording.is_never_slower(ratios[FAST])
    ]
    title = f"Cases whose interval with SHIM_FAST reaches below {wording.NEVER_SLOWER}×"
    return Table(title, ["", "SHIM_FAST", "stock again"], body)


def _overview(tables: Mapping[str, Sequence[Row]]) -> Table:
    body = []
    for title, rows in tables.items() if len(tables) > 1 else ():
        ratios = [row.ratios[FAST] for row in rows]
        verdicts = [wording.verdict(ratio) for ratio in ratios]
        bounded = sum(map(wording.is_never_slower, ratios))
        counts = (len(ratios), verdicts.count("faster"), verdicts.count("slower"), bounded)
        best = max(rows, key=lambda row: row.ratios[FAST].ends[0])
        gain = cells.times(best.ratios[FAST].among(len(rows)))
        body.append([title, *map(cells.plain, counts), best.case.name, gain])
    columns = ["", "cases", "faster", "slower", "never slower", "best", "its speed ÷ stock"]
    return Table("SHIM_FAST by table", columns, body)


def _by_case(title: str, rows: Sequence[Row]) -> Rows:
    marks = [
        mark
        for row in rows
        for mark in row.speeds.by_case({row.case.name: row.case.name}, [*SIDES])
    ]
    return Rows(title, {"": marks}, AXIS)


def _by_table(title: str, tables: Mapping[str, Sequence[Row]]) -> Rows:
    marks = []
    for name, rows in tables.items():
        ratios = {row.case.name: row.ratios[FAST] for row in rows}
        lowest, others = stats.weakest(ratios)[1], [ratio.value for ratio in ratios.values()]
        label = f"{name}, {wording.count(len(rows), 'case')}"
        span = dict.fromkeys(f"{end(others):.2f}×" for end in (min, max))
        controls = [row.ratios[STOCK_AGAIN].value for row in rows]
        band = min(controls), max(controls)
        marks.append(Mark(label, lowest, FAST, band, others=others, text=" to ".join(span)))
    key = (
        "Small dots: cases. Large dot: a table's lowest, with its 95% interval. "
        "Grey band: the range of stock against stock."
    )
    return Rows(title, {"": marks}, AXIS, caption=key)
