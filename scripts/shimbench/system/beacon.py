"""Reads what shim/report/live.c keeps in one process's memory. Nothing there is trusted."""

import os
import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

MAGIC = b"libshim beacon\0\0"
LAYOUT = 1
HEADER = struct.Struct("<16s10Q")
FACT = struct.Struct("<2Q")
LANE_BYTES = 128
MOST_LANES, MOST_FACTS, LONGEST_TEXT, LARGEST_DATA = 4096, 256, 1024, 1 << 20
DELETED = " (deleted)"


class Mapping(NamedTuple):
    start: int
    end: int
    access: str
    inode: int
    path: str
    replaced: bool
    """Its file has since been removed, as an upgrade does."""

    @property
    def name(self) -> str:
        return Path(self.path).name


@dataclass(frozen=True)
class Beacon:
    version: str
    file: Mapping
    library: Mapping | None
    """None until it has loaded a libcrypto."""
    facts: dict[str, str | None]
    own: Counter[str]
    """Like the facts, by the report's dotted field names."""
    family: Counter[str]
    """The counts of all forks of the process that loaded the shim, running or not."""
    family_id: int
    """The inode of the memory that they share."""


class _Header(NamedTuple):
    magic: bytes
    address: int
    layout: int
    lane_count: int
    version: int
    counter_fields: int
    own: int
    family: int
    library: int
    facts: int
    fact_count: int


def mappings(pid: int) -> list[Mapping]:
    found = []
    for line in Path(f"/proc/{pid}/maps").read_bytes().split(b"\n")[:-1]:
        span, access, _, _, inode, *name = map(os.fsdecode, line.split(maxsplit=5))
        start, end = (int(address, 16) for address in span.split("-"))
        path = "".join(name)
        found.append(
            Mapping(start, end, access, int(inode), path.removesuffix(DELETED), DELETED in path)
        )
    return found


def read(pid: int, mapped: list[Mapping]) -> Beacon | None:
    """None if the process has no shim that we can read. Raises OSError if it may not be read."""
    with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as file:
        memory = _Memory(file.fileno())
        found = [_parse(memory, mapped, *place) for place in _headers(memory, mapped)]
    # Of two copies of the shim, one does all the work.
    return max(filter(None, found), key=lambda beacon: bool(beacon.library), default=None)


class _Memory(NamedTuple):
    descriptor: int

    def at(self, address: int, length: int) -> bytes:
        """Short or empty where nothing is mapped."""
        try:
            return os.pread(self.descriptor, length, address)
        except (OSError, OverflowError):
            return b""

    def text(self, address: int) -> str:
        return self.at(address, LONGEST_TEXT).partition(b"\0")[0].decode(errors="replace")

    def counts(self, lanes: int, lane_count: int, fields: list[str]) -> Counter[str]:
        taken = min(int.from_bytes(self.at(lanes, 8), "little"), lane_count)
        data = self.at(lanes + LANE_BYTES, taken * LANE_BYTES)
        words = memoryview(data[: len(data) // LANE_BYTES * LANE_BYTES]).cast("Q")
        stride = LANE_BYTES // words.itemsize
        return Counter({field: sum(words[i::stride]) for i, field in enumerate(fields[:stride])})


def _headers(memory: _Memory, mapped: list[Mapping]) -> Iterator[tuple[Mapping, _Header]]:
    """In the data of any library, since a copy of the shim may have another name."""
    libraries = {each.inode for each in mapped if "x" in each.access} - {0}
    for each in mapped:
        size = each.end - each.start
        if each.inode in libraries and each.access == "rw-p" and size <= LARGEST_DATA:
            offset = memory.at(each.start, size).find(MAGIC)
            data = memory.at(each.start + offset, HEADER.size) if offset >= 0 else b""
            if len(data) == HEADER.size:
                header = _Header(*HEADER.unpack(data))
                if header.address == each.start + offset:
                    yield each, header


def _parse(memory: _Memory, mapped: list[Mapping], file: Mapping, header: _Header) -> Beacon | None:
    if header.layout != LAYOUT or header.lane_count > MOST_LANES or header.fact_count > MOST_FACTS:
        return None

    def holding(address: int) -> Mapping | None:
        return next((each for each in mapped if each.start <= address < each.end), None)

    pairs = memory.at(header.facts, header.fact_count * FACT.size)
    facts = {
        memory.text(name): memory.text(value) if value else None
        for name, value in FACT.iter_unpack(pairs[: len(pairs) // FACT.size * FACT.size])
    }
    fields = memory.text(header.counter_fields).split()
    own = memory.counts(header.own, header.lane_count, fields)
    shared = holding(header.family)
    family = memory.counts(header.family, header.lane_count, fields) if shared else own
    library = holding(header.library) if facts else None
    version = memory.text(header.version)
    if memory.at(header.address, len(MAGIC)) != MAGIC:  # it ended or called exec meanwhile
        return None
    return Beacon(version, file, library, facts, own, family, shared.inode if shared else 0)
