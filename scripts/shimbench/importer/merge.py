"""A run may say each rate three times: in its table, its children's records and its counts.

The first that has a row gives its rates, and any may give its name. Rows that do not share a name
are matched by their rates, since only those are in every one of them.
"""

import math
from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

from shimbench.importer.tables import CURVED, PLACEHOLDER, PROVIDED, Rates, Row, Table, is_rate

Results = dict[Row, Rates]
AGREE = 0.05
"""Old records round a time to a microsecond, and counts theirs to a hundredth of a second."""
MAX_MATCHED = 200


class Merged(NamedTuple):
    results: Results
    added: list[Row]
    """The rows that only the second source had."""
    rough: set[Row]
    """Those that are still rounded."""


def merge(results: Results, more: Results, rough: Collection[Row], *, forked: bool) -> Merged:
    """The `rough` rows of `results` take the rates of `more`."""
    if not more:
        return Merged(results, [], set(rough))
    partners = _partners(results, more, forked=forked)
    merged, still_rough = {}, set()
    for row, rates in results.items():
        other = partners.get(row, row)
        known = max(row, other, key=_knowledge) if row.table is not Table.BYTES else other
        theirs = as_in(known.table, other, more[other]) if row in partners else {}
        # A table does not show that one of several processes has failed.
        better = {op: rate for op, rate in theirs.items() if row in rough or not rate >= 0}
        merged[known] = as_in(known.table, row, rates) | better
        if row in rough and better.keys() < rates.keys():
            still_rough.add(known)
    taken = {*partners.values(), *merged}
    added = [row for row in more if row not in taken]
    return Merged(merged | {row: more[row] for row in added}, added, still_rough)


def _knowledge(row: Row) -> tuple[bool, bool]:
    return bool(row.name), row.table is not Table.KEM_OR_SIGNATURE


def _partners(results: Results, more: Results, *, forked: bool) -> dict[Row, Row]:
    """By name, and then the closest first."""
    partners = {row: row for row in results if row.name and row in more}
    loose = [row for row in results if row not in partners]
    spare = [row for row in more if row not in partners]
    pairs = [
        (distance, row, other)
        for row in islice(loose, MAX_MATCHED)
        for other in islice(spare, MAX_MATCHED)
        if _may_be(row, other, forked=forked)
        and (distance := _distance(results[row], as_in(row.table, other, more[other]))) < AGREE
    ]
    taken = set(partners)
    for _, row, other in sorted(pairs, key=lambda pair: pair[0]):
        if row not in partners and other not in taken:
            partners[row] = other
            taken.add(other)
    return partners


def disagreeing(results: Results, more: Results) -> list[Row]:
    shared = (row for row in results if row.name and row in more)
    return [row for row in shared if AGREE < _distance(results[row], more[row]) < math.inf]


def as_in(table: Table, row: Row, rates: Rates) -> Rates:
    """The row's rates under the operations of another table of its shape."""
    if table is row.table or table not in PROVIDED:
        return dict(rates)
    names = dict(zip(row.table.operations, table.operations, strict=True))
    return {names[operation]: rate for operation, rate in rates.items()}


def _may_be(row: Row, other: Row, *, forked: bool) -> bool:
    tables = {row.table, other.table}
    if tables == {Table.BYTES}:
        return row.algorithm == other.algorithm or (
            forked and bool(PLACEHOLDER.fullmatch(row.name))
        )
    if row.name and other.name and (row.name != other.name or len(tables) == 1):
        return False
    if tables <= set(PROVIDED):
        return tables != {Table.KEM, Table.SIGNATURE}
    return tables <= set(CURVED) and row.bits == other.bits


def _distance(rates: Rates, others: Rates) -> float:
    """The largest relative difference, beyond a table's rounding."""
    shared = [(rate, others[op]) for op, rate in rates.items() if op in others]
    gaps = [max(abs(a - b) - 0.05, 0) / a for a, b in shared if is_rate(a) and is_rate(b)]
    return max(gaps, default=AGREE / 2 if shared else math.inf)
