"""The tables of `openssl speed`, and the names of their rows and cells."""

import functools
import math
import re
from enum import Enum
from typing import NamedTuple

SIGNING = ("sign", "verify")
RATE, THROUGHPUT = "rate", "throughput"
UNITS = {RATE: "ops/s", THROUGHPUT: "bytes/s"}
# What older series print, where hyphens for its spaces do not make it the argument.
RESPELLED = {"blowfish-cbc": "blowfish", "rc5-32/12-cbc": "rc5-cbc"}
PLACEHOLDER = re.compile(r"evp|cmac|hmac\((?:md5|sha256)\)")
"""What the parent of -multi prints, whichever algorithm its children timed."""

Rates = dict[str, float]
"""By operation, in its table's unit. A failed one keeps its value: see `is_rate`."""


class Table(Enum):
    """Each has a title, its operations in order, and its place in the output."""

    RSA = "RSA", (*SIGNING, "encrypt", "decrypt"), 1
    DSA = "DSA", SIGNING, 2
    # 4.0 prints EdDSA and SM2 among the ECDSA rows, and earlier series after ECDH.
    ECDSA = "ECDSA", SIGNING, 3
    ECDH = "ECDH", ("derive",), 3
    EDDSA = "EdDSA", SIGNING, 3
    SM2 = "SM2", SIGNING, 3
    FFDH = "Finite-field DH", ("derive",), 4
    KEM = "KEM", ("keygen", "encaps", "decaps"), 5
    SIGNATURE = "Signature", ("keygen", *SIGNING), 6
    # Their rows have one shape, and +F9 is the first in 3.x and the second in 4.0.
    KEM_OR_SIGNATURE = "KEM or signature", ("keygen", "encaps or sign", "decaps or verify"), 6
    BYTES = "Ciphers, digests and MACs", (), 0

    def __init__(self, title: str, operations: tuple[str, ...], place: int) -> None:
        self.title, self.operations, self.place = title, operations, place

    __hash__ = object.__hash__  # an enumeration's own is slow


SIZED = {"rsa": Table.RSA, "dsa": Table.DSA, "ffdh": Table.FFDH}
CURVED = (Table.ECDSA, Table.ECDH, Table.EDDSA, Table.SM2)
PROVIDED = (Table.KEM, Table.SIGNATURE, Table.KEM_OR_SIGNATURE)
"""They list whatever the providers offer."""


class Row(NamedTuple):
    table: Table
    name: str
    """The argument of `speed`, but a cipher's is as printed. Empty if the text does not give it."""
    bits: int = 0
    place: str = ""
    """What tells a row without a name from others."""

    @classmethod
    def sized(cls, kind: str, bits: int) -> "Row":
        return cls(SIZED[kind], f"{kind}{bits}", bits)

    @property
    def algorithm(self) -> str:
        if self.table is Table.BYTES:
            name = re.sub(r" (?=cbc|ede3|ige|gcm|poly1305)", "-", self.name.lower())
            return RESPELLED.get(name, name) + f" ({self.place})" * bool(self.place)
        known = ", ".join(filter(None, [f"{self.bits} bits" * bool(self.bits), self.place]))
        return self.name or f"{self.table.title} ({known})"

    def operation(self, column: str) -> str:
        """RSA and DSA have rows in several tables, which time different code."""
        twice = self.table in PROVIDED and re.fullmatch(r"[rd]sa\d+", self.name)
        return f"{self.table.title.replace('Sig', 'sig')} {column}" if twice else column


class Case(NamedTuple):
    """One cell of a table."""

    table: str
    """The name of a `Table`, in lower case."""
    algorithm: str
    operation: str
    named: bool = True
    """If not, the same case of another run may be another algorithm."""

    @classmethod
    @functools.lru_cache(maxsize=4096)
    def of(cls, row: Row, column: str) -> "Case":
        named = bool(row.name) and (column.endswith(" bytes") or row.table is not Table.BYTES)
        named &= row.name not in ("evp", "cmac") and row.table is not Table.KEM_OR_SIGNATURE
        return cls(row.table.name.lower(), row.algorithm, row.operation(column), named)

    @property
    def name(self) -> str:
        return f"{self.algorithm} {self.operation}"

    @property
    def kind(self) -> Table:
        return Table[self.table.upper()]

    @property
    def metric(self) -> str:
        return THROUGHPUT if self.table == "bytes" else RATE

    @property
    def unit(self) -> str:
        return UNITS[self.metric]


def is_rate(value: float) -> bool:
    return 0 < value < math.inf


def block(size: int | str) -> str:
    """The operation of a cipher, digest or MAC."""
    return f"{size} bytes"
