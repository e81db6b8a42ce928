"""Tables of imported rates: before and after where runs share a case, and else as `speed` has."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby, islice

from shimbench.importer.sheet import Line, Sheet, amount, ratios, wording_of
from shimbench.importer.tables import RATE, UNITS, Case
from shimbench.present import wording
from shimbench.present.cells import Cell, Number
from shimbench.present.summary import Table
from shimbench.stats import Interval

MAX_ROWS = 500
"""Laying out a row takes a millisecond, and 16 MiB hold 300,000 of them."""
MAX_COLUMNS = 3
"""Of runs. More of them stand below each other."""
SINGLE = "single samples, no intervals"


def tables(sheet: Sheet) -> list[Table]:
    """One for each unit and each set of runs that share cases."""
    groups: dict[tuple[tuple[int, ...], str], dict[Case, Line]] = {}
    for case, line in sheet.cases.items():
        if len(line) > 1:
            runs = tuple(line) if len(line) <= MAX_COLUMNS else ()
            groups.setdefault((runs, case.metric), {})[case] = line
    return _limited(
        (_beside if runs else _below)(sheet, lines, UNITS[metric])
        for (runs, metric), lines in groups.items()
    )


def unshared(sheet: Sheet) -> list[Table]:
    """A row for each algorithm, and a column for each operation or block size."""
    rows: dict[tuple[str, str, int], dict[str, Cell]] = {}
    titles = {}
    for case, line in sheet.cases.items():
        for column, rate in line.items() if len(line) == 1 else ():
            heading = f"{case.operation}/s" if case.metric == RATE else case.operation
            heading = heading.removeprefix(f"{case.kind.title.replace('Sig', 'sig')} ")
            rows.setdefault((case.table, case.algorithm, column), {})[heading] = _rate(case, rate)
            titles[case.table] = f"{case.kind.title}, in {case.unit}: single samples"
    found = []
    for table, keys in groupby(rows, key=lambda key: key[0]):
        for group in _by_columns({key: rows[key] for key in keys}):
            headings = [*max(group.values(), key=len)]
            body = [
                [
                    algorithm + f": {sheet.label(column)}" * (len(sheet.columns) > 1),
                    *(row.get(heading, "") for heading in headings),
                ]
                for (_, algorithm, column), row in group.items()
            ]
            found.append(Table(titles[table], ["", *headings], body))
    return _limited(found)


def _by_columns(
    rows: dict[tuple[str, str, int], dict[str, Cell]],
) -> Iterable[dict[tuple[str, str, int], dict[str, Cell]]]:
    """Rows with other block sizes go in a table of their own."""
    shapes = sorted({frozenset(row): None for row in rows.values()}, key=len, reverse=True)
    groups: dict[frozenset[str], dict[tuple[str, str, int], dict[str, Cell]]] = {}
    for key, row in islice(rows.items(), MAX_ROWS + 1):
        groups.setdefault(next(s for s in shapes if row.keys() <= s), {})[key] = row
    return groups.values()


def _beside(sheet: Sheet, lines: dict[Case, Line], unit: str) -> Table:
    first, *later = next(iter(lines.values()))
    (name, word), rows = _wording(lines), []
    for case, line in lines.items():
        changes = ratios(case, line) if line[first] else {}
        row = [case.name, _rate(case, line[first])]
        for column in later:
            row += [_rate(case, line[column]), word(changes[column]) if column in changes else ""]
        rows.append(row)
    headings = [heading for column in later for heading in (sheet.label(column), name)]
    title = "Against the first run" if len(later) > 1 else "Before and after"
    return Table(f"{title}, in {unit}: {SINGLE}", ["", sheet.label(first), *headings], rows)


def _below(sheet: Sheet, lines: dict[Case, Line], unit: str) -> Table:
    name, word = _wording(lines)

    def rows() -> Iterator[list[Cell]]:
        for case, line in lines.items():
            changes = ratios(case, line)
            for column, rate in line.items():
                change = word(changes[column]) if column in changes else ""
                yield [case.name, sheet.label(column), _rate(case, rate), change]

    headings = ["", "run", unit, name]
    return Table(f"Against the first run: {SINGLE}", headings, [*islice(rows(), MAX_ROWS + 1)])


def _wording(lines: dict[Case, Line]) -> tuple[str, Callable[[Interval], Cell]]:
    """The heading of a column of ratios, and what makes its cells."""
    changes = [ratio for case, line in lines.items() for ratio in ratios(case, line).values()]
    word = wording_of(changes)
    return "change" if word is wording.percent else "ratio", lambda r: Number(r.value, word)


def _rate(case: Case, rate: float | None) -> Cell:
    return Number(rate, partial(amount, case)) if rate else Number("failed", str)


def _limited(found: Iterable[Table]) -> list[Table]:
    kept: list[Table] = []
    room = MAX_ROWS
    for table in found:
        if len(table.rows) > room:
            title = f"{table.title} (tables stop at {MAX_ROWS} lines: `import --json` has all)"
            return [*kept, Table(title, table.columns, table.rows[:room])]
        kept.append(table)
        room -= len(table.rows)
    return kept
