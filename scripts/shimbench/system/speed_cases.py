"""What a phase of `openssl speed` times, named from the line that announces it.

Those lines read alike in every series, where the numbers of the +R lines do not.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from shimbench.data.model import Json
from shimbench.system.openssl import OpenSSL

SIZES = (512, 1024, 2048, 3072, 4096, 7680, 15360)
OPERATIONS = ("sign", "verify", "encrypt", "decrypt")
LARGEST_GENERATED = 4096
"""From 3.2 on, `speed` generates RSA keys after RSA's table, which takes minutes above this."""

RSA, DSA, KEM, SIGNATURE, BULK = "RSA", "DSA", "KEM", "Signature", "Ciphers and digests"
BY_PREFIX = {"rsa": RSA, "dsa": DSA, "ffdh": "DH", "ecdsa": "ECDSA", "ecdh": "ECDH", "ed": "EdDSA"}

BLOCKS = re.compile(r"\+DT:([^:]+):\d+:(\d+)")
SIZED = re.compile(r"\+DTP:\d+:([^:]*):([^:]*):\d+")
NAMED = re.compile(r"\+DTP:([^:]+):(\w+):\d+")


class Case(NamedTuple):
    algorithm: str
    """What `speed` is given: "ecdsap256", or "-evp aes-256-gcm"."""
    subject: str
    """Its row: "ecdsap256", or "rsa2048 KEM" for an algorithm that is in several tables."""
    operation: str
    block: int = 0
    """The bytes in one operation of a cipher or digest."""

    @property
    def name(self) -> str:
        return f"{self.subject} {self.operation}"


def classic(algorithm: str, operations: Iterable[str]) -> list[Case]:
    """The row of RSA or DSA in its own table."""
    return [Case(algorithm, algorithm, operation) for operation in operations]


def rsa(bits: int, operations: Iterable[str]) -> list[Case]:
    return classic(f"rsa{bits}", operations)


def rsa_operations(openssl: OpenSSL) -> Sequence[str]:
    return OPERATIONS if openssl.release >= (3, 2) else OPERATIONS[:2]


def stored(settings: Json) -> list[Case]:
    """Those of a run's --algorithms. Empty without that flag."""
    return [Case(*case) for case in settings.get("cases", ())]


def by_algorithm(cases: Iterable[Case]) -> list[list[Case]]:
    """Each list takes one process."""
    groups: dict[str, list[Case]] = {}
    for case in cases:
        groups.setdefault(case.algorithm, []).append(case)
    return list(groups.values())


def by_table(cases: Collection[Case]) -> dict[str, list[Case]]:
    rows = {(case.subject, case.operation) for case in cases}
    tables: dict[str, list[Case]] = {}
    for case in cases:
        if case.block:
            table = BULK
        elif (case.subject, "keygen") in rows:
            table = KEM if (case.subject, "encaps") in rows else SIGNATURE
        else:
            table = next(
                (t for start, t in BY_PREFIX.items() if case.subject.startswith(start)), "SM2"
            )
        tables.setdefault(table, []).append(case)
    return tables


def announced(line: str, algorithm: str, earlier: Collection[Case]) -> Case | None:
    """`earlier` has those that the same process announced before."""
    if match := BLOCKS.fullmatch(line):
        subject = match[1].lower().replace(" ", "-")
        return Case(algorithm, subject, f"{match[2]} bytes", int(match[2]))
    if match := SIZED.fullmatch(line):
        words = f"{match[1]} {match[2]}".split()
        usual = {"private": "sign", "public": "verify"}.get(match[1], "derive")
        return Case(algorithm, algorithm, next((w for w in words if w in OPERATIONS), usual))
    if match := NAMED.fullmatch(line):
        subject = match[1]
        if re.fullmatch(r"[rd]sa\d+", subject):  # RSA is in both tables, the KEM's first
            is_kem = subject.startswith("rsa") and all(c.operation != "decaps" for c in earlier)
            subject += " KEM" if is_kem else " signature"
        return Case(algorithm, subject, match[2].replace("signs", "sign"))
    return None
