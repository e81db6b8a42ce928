"""The +F records of `-mr`. A fault is a ValueError that says what is wrong."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from shimbench.importer import curves
from shimbench.importer.merge import Results, as_in
from shimbench.importer.progress import total
from shimbench.importer.rates import CUT_OFF, FAILED, failed_value
from shimbench.importer.tables import Rates, Row, Table, is_rate

VALUE = rf"(?::(?:-?\d{{1,15}}\.\d{{6}}|{FAILED.pattern}))"
SIZED = rf"(?P<index>\d{{1,3}}):(?P<bits>\d{{3,5}})(?P<values>{VALUE}{{2}})"
NAMED = SIZED.replace("(?P<values>", r":(?P<name>[\w-]+)(?P<values>")
INDEXED = rf"(?P<index>\d{{1,3}})(?P<values>{VALUE}{{3}})"
BLOCKS = rf"\d{{1,3}}:(?P<name>[^:]+)(?P<values>{VALUE.replace('{6}', '{2}')}+)"
# A number alone does not tell the table: 4.0 has no +F6, and moves the later ones down.
SHAPES = [
    (number, re.compile(shape, re.IGNORECASE | re.ASCII), table, in_4)
    for number, shape, table, in_4 in (
        ("", BLOCKS, Table.BYTES, None),
        ("2", SIZED.replace("{2})", f"{{2}}(?:{VALUE}{{2}})?)"), Table.RSA, None),
        ("3", SIZED, Table.DSA, None),
        ("4", SIZED, Table.ECDSA, None),
        ("5", SIZED, Table.ECDH, None),
        ("6", NAMED, Table.EDDSA, False),
        ("7", NAMED, Table.SM2, False),
        ("7", SIZED, Table.FFDH, True),
        ("8", SIZED, Table.FFDH, False),
        ("8", INDEXED, Table.KEM, True),
        ("9", INDEXED, Table.KEM_OR_SIGNATURE, None),
        ("10", INDEXED, Table.SIGNATURE, False),
    )
]
ONCE_IN_SECONDS = (Table.RSA, Table.DSA, Table.ECDSA, Table.ECDH)


class Record(NamedTuple):
    row: Row
    position: int
    values: list[float]
    in_4: bool | None
    """Whether it is from 4.0, if its number and shape tell."""

    def in_seconds(self, earlier: bool | None) -> bool:
        """Before 1.1.1, and in LibreSSL, it holds seconds per operation, and `-mr` prints no
        version. Verifying takes far less than a second, or else an earlier record tells."""
        if self.row.table not in ONCE_IN_SECONDS or len(self.values) != 2:
            return False
        if self.row.table is Table.ECDH:  # it has both
            clues = [self.values[0]] if is_rate(self.values[0]) else []
        else:
            clues = [value for value in reversed(self.values) if is_rate(value)]
        if not clues or (earlier is not None and 0.05 < clues[0] < 20):
            return bool(earlier)
        return clues[0] < 1

    def rates(self, blocks: Sequence[str], *, in_seconds: bool) -> Rates:
        table, values = self.row.table, self.values
        if table is Table.BYTES and len(values) != len(blocks):
            raise ValueError(
                f"the +F record has {len(values)} of {len(blocks)} rates: it {CUT_OFF}"
            )
        if in_seconds and table is Table.ECDH:
            values = values[1:]
        elif in_seconds:
            values = [1 / value if value else math.inf for value in values]
        return dict(zip(table.operations or blocks, values, strict=False))


@dataclass
class Records:
    """What those of one run say together."""

    blocks: list[str] = field(default_factory=list)
    """The sizes in its +H record."""
    children: dict[Row, dict[int, Rates]] = field(default_factory=dict)
    """What the parent got, by row and child."""
    indices: dict[Row, int] = field(default_factory=dict)
    """Of its curves."""
    in_seconds: bool | None = None
    in_4: bool | None = None

    def take(self, record: Record, blocks: Sequence[str]) -> Rates:
        in_seconds = record.in_seconds(self.in_seconds)
        if record.row.table in ONCE_IN_SECONDS and any(map(is_rate, record.values)):
            self.in_seconds = in_seconds
        if record.in_4 is not None:
            self.in_4 = record.in_4
        if record.row.table in (Table.ECDSA, Table.ECDH):
            self.indices[record.row] = record.position
        return record.rates(blocks, in_seconds=in_seconds)

    def totals(self, processes: int) -> Results:
        """Of the rows that every child has sent."""
        found = {}
        for row, each in self.children.items():
            if len(each) == processes:
                # By position: a paste may start below the first child's block sizes.
                columns = zip(*(sent.values() for sent in each.values()), strict=False)
                totals = (total(list(column)) for column in columns)
                found[row] = dict(zip(each[max(each)], totals, strict=False))
        return found

    def named(self, rows: Results, *, before_4: bool) -> Results:
        """With the curves that the indices leave no doubt about, and the table of +F9."""
        if not self.indices and self.in_4 is None:
            return rows
        before_4 |= self.in_4 is False or bool(self.in_seconds)
        found = curves.by_index(self.indices.items(), before_4=before_4)
        names = dict(zip(self.indices, found, strict=True))
        for row in rows:
            if row.table is Table.KEM_OR_SIGNATURE and not row.name and self.in_4 is not None:
                names[row] = row._replace(table=Table.SIGNATURE if self.in_4 else Table.KEM)
        pairs = ((row, names.get(row, row)) for row in rows)
        return {named: as_in(named.table, row, rows[row]) for row, named in pairs}


def read(number: str, body: str) -> Record:
    """Of what follows "+F" and its number."""
    for known, shape, table, in_4 in SHAPES:
        if known == number and (match := shape.fullmatch(body)):
            fields = match.groupdict()
            values = [
                failed_value(value) if FAILED.fullmatch(value) else float(value)
                for value in fields["values"].split(":")[1:]
            ]
            index = int(fields.get("index", 0))
            row = _row(table, fields.get("name", ""), int(fields.get("bits", 0)), index)
            return Record(row, index, values, in_4)
    raise ValueError(f"the +F{number} record {CUT_OFF}")


def _row(table: Table, name: str, bits: int, index: int) -> Row:
    if table is Table.BYTES:
        return Row(table, name)
    if name:
        return curves.by_name(name, bits, signs=True)
    if table in (Table.RSA, Table.DSA, Table.FFDH):
        return Row.sized(table.name.lower(), bits)
    return Row(table, "", bits, f"index {index}")
