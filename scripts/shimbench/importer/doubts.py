"""Finds and words what is wrong with a run's results."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from shimbench.importer.merge import Results
from shimbench.importer.tables import Case, Row, is_rate

MAX_LISTED = 8


def absent(started: Mapping[Row, Iterable[str]], rows: Results) -> list[str]:
    have = {(row.name, column) for row, found in rows.items() for column in found}
    sizes = {(row.bits, column) for row, found in rows.items() for column in found}
    return [
        Case.of(row, column).name
        for row, columns in started.items()
        for column in columns
        if ((row.name, column) not in have if row.name else (row.bits, column) not in sizes)
    ]


def clock(times: Sequence[tuple[int, float, int]], *, elapsed: bool) -> list[str]:
    """An alarm ends each phase by the wall clock, once the operation in hand is done."""
    over = [(s, a) for n, s, a in times if s - 2 * s / n > 1.1 * a]
    under = [(s, a) for _, s, a in times if s < a / 2]
    cause = (
        "it was cut short, or the clock is broken and the rates are too high"
        if elapsed
        else "unless the machine was busy, an offload engine or a broken clock has inflated "
        "the rates. Repeat it with -elapsed"
    )
    return [
        f"A phase of {asked} s cannot use {used:g} s: the clock is broken, and the rates are "
        "too low."
        for used, asked in over[:1]
    ] + [f"A phase of {asked} s used only {used:g} s: {cause}." for used, asked in under[:1]]


def failed_cells(rows: Results) -> Iterator[str]:
    for row, found in rows.items():
        faults: dict[str, list[str]] = {}
        for column, rate in found.items():
            if not is_rate(rate):
                faults.setdefault(_fault(rate), []).append(row.operation(column))
        for fault, operations in faults.items():
            yield f"{row.algorithm} {', '.join(operations)} failed: {fault}."


def _fault(rate: float) -> str:
    if math.isnan(rate):
        return "there is no valid rate"
    return f"the rate is {'negative' if rate < 0 else 'infinite' if rate else 'zero'}"


def listed(items: Iterable[str]) -> str:
    unique = list(dict.fromkeys(items))
    more = len(unique) - MAX_LISTED
    return ", ".join(unique[:MAX_LISTED]) + f" and {more} more" * (more > 0)
