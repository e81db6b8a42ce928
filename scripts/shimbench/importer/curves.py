"""Names the elliptic curves, which `speed` prints by one of two names, by size or by index."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from shimbench.importer.tables import Row, Table


class Curve(NamedTuple):
    bits: int
    spellings: tuple[str, ...]
    """In lower case."""
    signing: tuple[Table, str] | None
    deriving: tuple[Table, str] | None

    def row(self, signs: bool) -> Row | None:
        use = self.signing if signs else self.deriving
        return Row(*use, self.bits) if use else None


def _weierstrass(name: str, standard: str) -> Curve:
    bits = int(name.lstrip("bkpr")[:3])
    uses = (Table.ECDSA, f"ecdsa{name}"), (Table.ECDH, f"ecdh{name}")
    return Curve(bits, (f"nist{name}", standard), *uses)


PRIME = [
    _weierstrass(f"p{bits}", f"prime{bits}v1" if bits in (192, 256) else f"secp{bits}r1")
    for bits in (160, 192, 224, 256, 384, 521)
]
BINARY = [
    _weierstrass(name, "sect163r2" if name == "b163" else f"sect{bits}{mark}1")
    for kind, mark in ("kk", "br")
    for bits in (163, 233, 283, 409, 571)
    for name in [f"{kind}{bits}"]
]
BRAINPOOL = [
    _weierstrass(f"brp{bits}{twist}1", f"brainpoolp{bits}{twist}1")
    for bits in (256, 384, 512)
    for twist in "rt"
]
EDWARDS = [Curve(b, (n,), (Table.EDDSA, n), None) for b, n in ((253, "ed25519"), (456, "ed448"))]
MONTGOMERY = [
    Curve(bits, (name,), None, (Table.ECDH, f"ecdh{name}"))
    for bits, name in ((253, "x25519"), (448, "x448"))
]
SM2 = [
    Curve(256, ("sm2", "curvesm2"), (Table.SM2, "curveSM2"), None),
    Curve(256, ("sm2", "curvesm2"), None, (Table.ECDH, "curveSM2")),
]
ALL = [*PRIME, *BINARY, *BRAINPOOL, *EDWARDS, *MONTGOMERY, *SM2]
# What the index of a record counts: with and without binary curves, before 4.0 and in it.
EARLIER = [[*PRIME, *binary, *BRAINPOOL, *MONTGOMERY] for binary in (BINARY, [])]
LATER = [[*PRIME, *binary, *BRAINPOOL, *EDWARDS, *MONTGOMERY, *SM2] for binary in (BINARY, [])]


def by_name(printed: str, bits: int, *, signs: bool) -> Row:
    """A curve that a fork has added keeps its own name."""
    rows = (curve.row(signs) for curve in ALL if printed.lower() in curve.spellings)
    row = by_size(0, signs=signs)
    return next(filter(None, rows), Row(row.table, f"{row.table.name.lower()}({printed})", bits))


def by_size(bits: int, *, signs: bool) -> Row:
    """Without a name if several curves have that size."""
    rows = [row for curve in ALL if curve.bits == bits and (row := curve.row(signs))]
    return rows[0] if len(rows) == 1 else Row(Table.ECDSA if signs else Table.ECDH, "", bits)


def by_index(indexed: Collection[tuple[Row, int]], *, before_4: bool) -> Iterator[Row]:
    """Each with the name that every list gives it in which all of them have their place."""

    def found(listed: list[Curve], row: Row, index: int) -> Row | None:
        fits = index < len(listed) and listed[index].bits == row.bits
        return listed[index].row(row.table is Table.ECDSA) if fits else None

    lists = EARLIER + LATER * (not before_4)
    lists = [listed for listed in lists if all(found(listed, *each) for each in indexed)]
    for row, index in indexed:
        names = {found(listed, row, index) for listed in lists}
        yield (len(names) == 1 and names.pop()) or row
