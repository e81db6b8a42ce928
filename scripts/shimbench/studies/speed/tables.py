"""The summary of a run with --algorithms: a table for each of `openssl speed`'s."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shimbench import stats
from shimbench.data.config_names import DEFAULTS, FAST, STOCK, STOCK_AGAIN
from shimbench.data.model import Key, Run
from shimbench.measure import schedules
from shimbench.present import cells, wording
from shimbench.present.figures.rows import Mark, Rows
from shimbench.present.speeds import AXIS, PAIRED, Speeds
from shimbench.present.summary import Summary, Table
from shimbench.stats import Interval
from shimbench.studies.speed.algorithms import chosen
from shimbench.system import speed_cases
from shimbench.system.speed_cases import Case

SIDES = {DEFAULTS: "the bare shim", FAST: "SHIM_FAST"}
MOST_ROWS = 24
"""With more cases, the main figure has a row for each table, and each table a figure."""
KERNELS = (
    '"Kernels" are those that served a call in that phase of SHIM_FAST\'s timed processes; a table '
    "without the column had none. Add/sub is not counted there."
)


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
        for title, cases in speed_cases.by_table(chosen(run)).items()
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
        wording.noise_warnings(ratios[STOCK_AGAIN]),
        [*(wording.never_slower(name, ratios[side]) for side, name in SIDES.items()), KERNELS],
        key_cases=[row.case.name for row in rows[:2]],
    )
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
    if not any(ratio.among(ratio.rows).bounds for ratio in ratios.values()):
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


def _table(run: Run, title: str, rows: Sequence[Row]) -> Table:
    word = cells.for_ratios(row.ratios[FAST] for row in rows)
    body = [
        [
            case.name,
            cells.amount(speeds.level(STOCK, case.name)),
            cells.change(ratios[DEFAULTS]),
            word(ratios[FAST]),
            cells.verdict(ratios[FAST]),
            _kernels(run, case),
        ]
        for case, speeds, ratios in rows
    ]
    unit = run.metrics[rows[0].speeds.metric].unit
    columns = ["", f"stock, {unit}", "shim defaults", "SHIM_FAST", "", "kernels"]
    shown = len(columns) - (not any(row[-1] for row in body))
    return Table(f"{title}: speed against stock", columns[:shown], [row[:shown] for row in body])


def _kernels(run: Run, case: Case) -> str:
    counts = {f: run.samples.get(Key(FAST, case.name, name)) for f, name in schedules.CALLS.items()}
    if None in counts.values():
        return "not counted"
    return ", ".join(f for f, rounds in counts.items() if any(map(any, (rounds or {}).values())))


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
        marks.append(Mark(label, lowest, FAST, others=others, text=" to ".join(span)))
    key = (
        "Small dots: single cases. Large dot and line: each table's lowest, with its 95% interval."
    )
    return Rows(title, {"": marks}, AXIS, caption=key)
