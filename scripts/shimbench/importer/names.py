"""The last word on a run's names: what its command adds, and rows that would share one."""

import re
from collections import Counter

from shimbench.importer import curves
from shimbench.importer.merge import Results
from shimbench.importer.tables import PLACEHOLDER, Row, Table


def settled(rows: Results, command: str, *, forked: bool) -> Results:
    unnamed = Counter((row.table, row.bits) for row in rows if not row.name)
    seen: Counter[str] = Counter()
    found = {}
    for row, rates in rows.items():
        named = row
        if row.table is Table.BYTES:
            named = _by_flag(row, command) if forked else row
            # A cipher that is timed by name and with -evp has two rows, spelled differently.
            seen[name := named.algorithm] += 1
            named = named._replace(place=f"row {seen[name]}") if seen[name] > 1 else named
        elif not row.name and unnamed[row.table, row.bits] == 1:
            named = _by_argument(row, command)
        found[row if named in rows else named] = rates
    return found


def _by_flag(row: Row, command: str) -> Row:
    flag = PLACEHOLDER.fullmatch(row.name) and row.name.partition("(")[0]
    given = flag and re.search(rf" --?{flag}[ =]([\w-]+)(?: |$)", command)
    if not given:
        return row
    return row._replace(name=given[1] if flag == "evp" else f"{flag}({given[1]})")


def _by_argument(row: Row, command: str) -> Row:
    """The one curve of its size that the command asks for."""
    words = command.split()
    if row.table not in (Table.ECDSA, Table.ECDH) or row.table.name.lower() in words:
        return row
    known = (curve.row(row.table is Table.ECDSA) for curve in curves.ALL if curve.bits == row.bits)
    asked = [each for each in known if each and each.table is row.table and each.name in words]
    return asked[0] if len(asked) == 1 else row
