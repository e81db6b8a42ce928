"""The lines on standard error that start each phase, and give its count and seconds."""

import functools
import math
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from shimbench.importer import curves
from shimbench.importer.tables import SIGNING, SIZED, Rates, Row, Table, block

Step = tuple[Table, str]


def _numbered(*tables: Table, rsa: int) -> dict[str, Step]:
    steps = [(t, op) for t in tables for op in t.operations[: rsa if t is Table.RSA else None]]
    return {str(number): step for number, step in enumerate(steps, 1)}


CLASSIC = (Table.RSA, Table.DSA, Table.ECDSA, Table.ECDH, Table.EDDSA, Table.SM2, Table.FFDH)
# What the number of a +R line means up to 3.1, from 3.2, and besides in 4.0.
NUMBERINGS = [
    _numbered(*CLASSIC, rsa=2),
    _numbered(*CLASSIC, Table.KEM, Table.SIGNATURE, rsa=4),
    *({"7": (table, "sign"), "8": (table, "verify")} for table in (Table.EDDSA, Table.SM2)),
]
PROVIDED = {
    "keygen": (Table.KEM_OR_SIGNATURE, "keygen"),  # until its count tells
    "encaps": (Table.KEM, "encaps"),
    "decaps": (Table.KEM, "decaps"),
    "signs": (Table.SIGNATURE, "sign"),
    "verify": (Table.SIGNATURE, "verify"),
}
MAX_PENDING = 4096
"""Phases that may be open at once: one for each process."""


class Phase(NamedTuple):
    row: Row
    operation: str
    size: int = 1
    """Of a block."""
    asked: int = 0
    """Seconds."""

    @property
    def cell(self) -> tuple[Row, str]:
        return self.row, self.operation

    def takes(self, step: Step) -> bool:
        undecided = self.row.table is Table.KEM_OR_SIGNATURE
        return step[1] == self.operation and (undecided or step[0] is self.row.table)

    def within(self, table: Table) -> "Phase":
        return self._replace(row=self.row._replace(table=table))


@functools.lru_cache(maxsize=4096)
def phase(bits: str, words: str, asked: str, size: str) -> Phase | None:
    """From a "Doing" or +DT line, whose `words` are such as "private rsa" or "sign Ed25519"."""
    if size:
        return Phase(Row(Table.BYTES, words), block(size), int(size), int(asked))
    parts = words.replace(":", " ").split()
    if bits and parts:
        return Phase(*_classic(int(bits), parts), asked=int(asked))
    if len(parts) > 1 and parts[-1] in PROVIDED:
        table, operation = PROVIDED[parts[-1]]
        return Phase(Row(table, " ".join(parts[:-1])), operation, asked=int(asked))
    return None


def _classic(bits: int, words: list[str]) -> tuple[Row, str]:
    first, last = words[0].lower(), words[-1].lower()
    if first in ("private", "public"):
        plain = SIGNING[first == "public"]
        return Row.sized("rsa", bits), last if last in Table.RSA.operations else plain
    signs = first in SIGNING
    if last in SIZED:
        row = Row.sized(last, bits)
    elif last in ("ecdsa", "ecdh"):
        row = curves.by_size(bits, signs=signs)
    else:
        row = curves.by_name(words[-1], bits, signs=signs)
    return row, first if signs else "derive"


@dataclass
class Progress:
    """Of one run."""

    started: dict[Row, dict[str, None]] = field(default_factory=dict)
    pending: deque[Phase] = field(default_factory=lambda: deque(maxlen=MAX_PENDING))
    counted: dict[tuple[Row, str], list[float]] = field(default_factory=dict)
    """A rate from each process. Curves of one size that have no name follow each other."""
    times: list[tuple[int, float, int]] = field(default_factory=list)
    """Operations, the seconds that they are said to have used, and the seconds asked for."""
    side_by_side: int = 1
    """The most processes that were seen in one phase."""
    headless: bool = False
    """A count came without its start."""
    broken: Phase | None = None

    def start(self, started: Phase, *, alone: bool) -> None:
        if alone:
            self.pending.clear()
        self.pending.append(started)
        self.side_by_side = max(self.side_by_side, self.pending.count(started))
        self.started.setdefault(started.row, {})[started.operation] = None

    def fail(self) -> None:
        """Before 1.1.1, a phase that breaks off claims one operation."""
        self.broken = self.pending[-1] if len(self.pending) == 1 else None

    def count(self, count: int, what: str, seconds: float) -> None:
        """Ends a "Doing" line."""
        if self.pending:
            ended = self.pending.pop()
            if ended.row.table is Table.KEM_OR_SIGNATURE:
                ended = ended.within(Table.KEM if " KEM keygen" in what else Table.SIGNATURE)
            self._end(ended, count, seconds)

    def record(self, number: str, count: int, subject: str, seconds: float) -> None:
        """A +R line ends the oldest phase that it can be of: children keep nearly in step."""
        steps = {numbering[number] for numbering in NUMBERINGS if number in numbering}
        for waiting in self.pending:
            tables = [table for table, operation in steps if waiting.takes((table, operation))]
            if (tables or not number) and _is_about(waiting.row, subject, blocks=not number):
                self.pending.remove(waiting)
                self._end(waiting.within(tables[0]) if tables else waiting, count, seconds)
                return
        self.headless = True
        if len(steps) == 1:
            ((table, operation),) = steps
            if table in SIZED.values() and subject.isdecimal():
                row = Row.sized(table.name.lower(), int(subject))
                self._end(Phase(row, operation), count, seconds)
            elif table in (Table.KEM, Table.SIGNATURE):
                self._end(Phase(Row(table, subject), operation), count, seconds)

    def totals(self, processes: int) -> dict[Row, Rates]:
        """Of the phases that every process has ended."""
        found: dict[Row, Rates] = {}
        for (row, operation), each in self.counted.items():
            if row.name and len(each) != processes:
                continue
            for turn in range(len(each) // processes):
                place = f"number {turn + 1}" if turn else ""
                rate = total(each[turn * processes : (turn + 1) * processes])
                found.setdefault(row._replace(place=place), {})[operation] = rate
        return found

    def _end(self, ended: Phase, count: int, seconds: float) -> None:
        rate = count / seconds * ended.size if seconds else math.copysign(math.inf, count)
        if self.broken and self.broken.cell == ended.cell and count >= 0:
            rate = math.nan
        elif count > 0 and ended.asked:
            self.times.append((count, seconds, ended.asked))
        self.counted.setdefault(ended.cell, []).append(rate)
        self.broken = None


def total(rates: list[float]) -> float:
    """Of processes. If one has failed, so has the total."""
    return next((rate for rate in rates if not rate > 0), sum(rates))


def _is_about(row: Row, subject: str, *, blocks: bool) -> bool:
    """A +R line gives a size, a name or both. With -mb, the name is "evp"."""
    if blocks or row.table is Table.BYTES:
        return blocks and row.table is Table.BYTES and subject in (row.name, "evp")
    if not row.bits:
        return subject == row.name
    if subject.isdecimal():
        return int(subject) == row.bits
    name = subject.rpartition(":")[2]
    return row == curves.by_name(name, row.bits, signs=row.table is not Table.ECDH)
