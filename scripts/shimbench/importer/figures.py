"""Figures of imported rates: an overlay of what runs share, and the other rates by unit."""

from itertools import groupby, islice

from shimbench.importer.sheet import Line, Sheet, amount, leading, ratios, wording_of
from shimbench.importer.tables import RATE, UNITS, Case
from shimbench.present import wording
from shimbench.present.figures import scales
from shimbench.present.figures.rows import Mark, Rows
from shimbench.present.figures.style import run_look
from shimbench.stats import Interval

MAX_MARKS, MAX_CHOSEN, MAX_RUNS = 48, 200, 12
WIDE_RANGE = 30
CAPTION = "Imported single samples without intervals: a gap between two marks may be noise."
PREFIXES = {"G": 1e9, "M": 1e6, "k": 1e3, "": 1}


def of(sheet: Sheet, *, every: bool = False) -> dict[str, Rows]:
    """By the suffix of the file's name. With `every`, the cases were asked for by name."""
    sheet, room = sheet.only(), MAX_CHOSEN if every else MAX_MARKS
    shared = {case: line for case, line in sheet.cases.items() if ratios(case, line)}
    found = {"overlay": _overlay(sheet, shared, room)} if shared else {}
    for metric in UNITS:
        rest = {c: v for c, v in sheet.cases.items() if c.metric == metric and c not in shared}
        if rest:
            found[metric] = _levels(sheet._replace(cases=rest), room)
    return {name if n else "": figure for n, (name, figure) in enumerate(found.items())}


def headline(sheet: Sheet) -> str:
    case = sheet.main
    line = {n: rate for n, rate in sheet.cases[case].items() if rate}
    rates, changes = list(line.values()), list(ratios(case, sheet.cases[case]).values())
    if len(rates) == 1:
        return f"{case.name}: {amount(case, rates[0])} {case.unit}, a single sample."
    if len(changes) == 1:
        before, after = (amount(case, rate) for rate in rates)
        told = f"{before} {case.unit} before and {after} after, or {_span(changes)}"
    else:
        told = f"{amount(case, min(rates))} to {amount(case, max(rates))} {case.unit}"
    return f"{case.name}: {told}, in {len(rates):,} single samples."


def _overlay(sheet: Sheet, shared: dict[Case, Line], room: int) -> Rows:
    """Each case is scaled to its first run, so that all sizes and both units fit one axis."""
    runs = _first_runs(shared)
    lines = {case: {n: line[n] for n in runs if n in line} for case, line in shared.items()}
    changes = {case: found for case, line in lines.items() if (found := ratios(case, line))}
    widest = max(map(len, changes.values())) + 1
    by_size = sorted(
        changes, key=lambda c: -max(max(r.value, 1 / r.value) for r in changes[c].values())
    )
    chosen = set(by_size[: room // widest])
    drawn = [ratio for case in chosen for ratio in changes[case].values()]
    word = wording_of(drawn)
    marks = [
        Mark(
            case.name,
            changes[case].get(n, Interval(1, None, 1)),
            run_look(runs.index(n), 0),
            series=sheet.label(n),
            text=_with_unit(case, rate)
            + (f"  ({word(changes[case][n].value)})" if n in changes[case] else ""),
        )
        for case in changes
        if case in chosen
        for n, rate in _measured(lines[case]).items()
    ]
    caption = CAPTION
    what = wording.count(len(chosen), "case") if len(chosen) > 1 else by_size[0].name
    if len(chosen) < len(changes):
        what = f"the {len(chosen)} of {len(changes):,} cases that differ most"
    if any(_measured(line).keys() - runs for line in shared.values()):
        caption += f" Only {len(runs)} of the runs are drawn."
    later = "the second run" if len(runs) == 2 else "later runs"
    title = f"Single samples of {later} against the first: {_span(drawn)} in {what}."
    scale = scales.Scale(tick="{:g}×".format, origin=0)
    return Rows(title, {"": marks}, "Rate against the case's first run", True, scale, True, caption)


def _first_runs(shared: dict[Case, Line]) -> list[int]:
    """Case by case, so that each run that is drawn has its partner."""
    runs: set[int] = set()
    for line in shared.values():
        if len(more := runs.union(islice(_measured(line), MAX_RUNS))) <= MAX_RUNS:
            runs = more
    return sorted(runs)


def _levels(sheet: Sheet, room: int) -> Rows:
    cases, caption = list(sheet.cases), CAPTION
    if len(cases) > room:
        cases = [leading(list(row)) for _, row in groupby(cases, key=lambda case: case[:2])]
    points = [(c, n, v) for c in cases for n, v in _measured(sheet.cases[c]).items()][:room]
    drawn = {case: sheet.cases[case] for case, _, _ in points}
    if len(drawn) < len(sheet.cases):
        caption += f" Drawn: {len(drawn)} of {len(sheet.cases):,} cases."
    runs = list(dict.fromkeys(sorted(n for _, n, _ in points)))
    marks = [
        Mark(
            case.name,
            Interval(rate, None, 1),
            run_look(runs.index(n), 0),
            series=sheet.label(n) if len(sheet.columns) > 1 else "",
            text=_with_unit(case, rate),
        )
        for case, n, rate in points
    ]
    if cases[0].metric == RATE:
        axis, scale = "Operations a second", scales.Scale(origin=0, log_from=WIDE_RANGE)
    else:
        axis, scale = "Throughput", scales.Scale(tick=_bytes, origin=0, log_from=WIDE_RANGE)
    title = headline(sheet._replace(cases=drawn))
    return Rows(title, {"": marks}, axis, False, scale, True, caption)


def _measured(line: Line) -> dict[int, float]:
    return {n: rate for n, rate in line.items() if rate}


def _span(changes: list[Interval]) -> str:
    word = wording_of(changes)
    low, high = (word(end(change.value for change in changes)) for end in (min, max))
    return low if low == high else f"{low} to {high}"


def _with_unit(case: Case, rate: float) -> str:
    return f"{amount(case, rate)} {case.unit}" if case.metric == RATE else _bytes(rate)


def _bytes(rate: float) -> str:
    prefix = next((prefix for prefix, size in PREFIXES.items() if rate >= size), "")
    return f"{rate / PREFIXES[prefix]:.4g} {prefix}B/s"
