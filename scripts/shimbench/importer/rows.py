"""Says which table and algorithm a printed row is of."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from shimbench.importer import blocks, curves, rates
from shimbench.importer.lines import Kind, Line
from shimbench.importer.tables import PROVIDED, Row, Table
from shimbench.present import wording

# A label, what a log or a list puts first, and the name.
NAMED = re.compile(r"(.*(?:[A-Za-z]:|:(?= )))?[^A-Za-z]*?(?<!\w)(\d?[A-Za-z].*?)[ |;:,*\"`]*")
ONE_NAME = re.compile(r"[\w()/.+-]+(?: (?:cbc|ede3|ige|gcm|poly1305))?")
MAX_WORDS = 5
THOUSANDS = re.compile(r"(?:[.,]\d\d?|inf|nan)k$", re.IGNORECASE)
TIME = re.compile(rf"-?\d+[.,]\d{{6}}s|{rates.FAILED.pattern}s")


class Heading(NamedTuple):
    """The last header: of operations, or of block sizes."""

    header: rates.Header | None = None
    blocks: Sequence[str] = ()

    @classmethod
    def of(cls, kind: Kind, cells: list[str]) -> "Heading":
        if kind is Kind.SIZES:
            return cls(blocks=blocks.sizes(cells))
        return cls(rates.Header.of(cells))

    @property
    def width(self) -> int:
        return len(self.header.columns if self.header else self.blocks)

    def over(self, table: Table) -> rates.Header | None:
        """Not if the table's own was left out."""
        return self.header if self.header and self.header.fits(table) else None


NO_HEADER = Heading()


def extends_header(cells: list[str], more: list[str]) -> bool:
    """Whether `more` is the wrapped end of a header, and not the next one."""
    whole = rates.Header.of(cells + more)
    return set(more).isdisjoint(cells) and any(map(whole.fits, Table)) and len(cells) < 8


def classic(line: Line) -> Row:
    if line.kind is Kind.SIZED_ROW:
        return Row.sized(line.fields[1].lower(), int(line.fields[2]))
    bits, (kind, _, curve) = int(line.fields[1]), line.fields[2].partition("(")
    if not curve:
        return Row.sized("ffdh", bits)
    return curves.by_name(curve.rstrip(")"), bits, signs=kind.strip().lower() != "ecdh")


def named(
    start: str, cells: list[str], heading: Heading, sizes: Sequence[str]
) -> tuple[str, Row] | None:
    """The label and row of a line that has any name before its cells, unless it is prose."""
    match = NAMED.fullmatch(start)
    if not match or len(match[2].split()) > MAX_WORDS:
        return None
    label, name = match[1] or "", wording.printable(match[2])
    values, remark = rates.without_remark(cells)
    # Too few cells are a row that was cut off, but only where nothing else looks like prose.
    plain = bool(ONE_NAME.fullmatch(name)) and not remark
    if not values:
        return None
    header = heading.header
    if (
        header
        and not header.fits(Table.RSA)
        and (table := next(filter(header.fits, PROVIDED), None))
    ):
        whole = len(values) >= heading.width
        if (whole or (plain and TIME.fullmatch(values[0]))) and values[0][-1] not in "kK":
            # The header may be that of the table above.
            told = _provided_table(name)
            return label, Row(table if told is Table.KEM_OR_SIGNATURE else told, name)
    if len(values) == 6 and all(map(TIME.fullmatch, values[:3])):
        return label, Row(_provided_table(name), name)
    if _are_bytes(values, name, len(heading.blocks or sizes), plain=plain):
        return label, Row(Table.BYTES, name)
    return None


def _are_bytes(values: list[str], name: str, width: int, *, plain: bool) -> bool:
    """`width` is the number of block sizes, or 0 if nothing has given them."""
    whole, technical = len(values) >= (width or 5), plain and bool(re.search(r"\d", name))
    if any(value.endswith("s") for value in values):
        return False
    if any(map(THOUSANDS.search, values)) or (whole and width > 1 and values[0][-1] in "kK"):
        return whole or technical or (plain and width > 0)
    failed = all(value == "0.00" or rates.is_failed(value) for value in values)
    printed = all(re.search(r"[.,]\d\d$", value) or rates.is_failed(value) for value in values)
    return width > 0 and whole and printed and (technical or (plain and failed))


def _provided_table(name: str) -> Table:
    """As far as the name tells."""
    if re.search("KEM|^X(?:25519|448)|^ECP-", name, re.IGNORECASE):
        return Table.KEM
    return Table.SIGNATURE if "dsa" in name.lower() else Table.KEM_OR_SIGNATURE
