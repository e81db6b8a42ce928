"""The rates in a row of a table of operations. A fault is a ValueError that says what is wrong."""

import contextlib
import functools
import math
import re
from collections.abc import Callable
from typing import NamedTuple

from shimbench.importer.tables import Rates, Table, is_rate

CUT_OFF = "is cut off: paste the whole output"
OPERATIONS = ("keygen", "sign", "verify", "encrypt", "decrypt", "encaps", "decaps", "derive")
KNOWN = [*OPERATIONS, *(f"{operation}/s" for operation in OPERATIONS)]
SPELLINGS = {"signs": "sign", "keygens": "keygen", "op": "derive"}
SPELLINGS |= {short + dot: f"{short}ypt" for short in ("encr", "decr") for dot in ("", ".")}
# As glibc and the old and new libraries of Windows print what is no number.
FAILED = re.compile(r"-?(?:inf|nan(?:\(ind\))?|1\.#(?:J|IO|IN[FD]0*|QNAN0*))", re.IGNORECASE)
CELL = re.compile(rf"(?:-?\d[\d.,]*|{FAILED.pattern})[sk]?", re.IGNORECASE)
TIME = re.compile(r"(\d{1,6})[.,](\d{3,9})s?")
# Never three decimals after a lone mark, because "1.250" and "1,250" can each be read two ways.
RATE = re.compile(r"(\d{1,12}|\d{1,3}(?:,\d{3}){1,3}(?=\.))(?:[.,](\d{1,2}|\d{4,9}))?")
RETYPED = 0.05
"""A time and a rate this close are in the right columns, though not from one run."""


class Number(NamedTuple):
    value: float
    step: float
    """Of its last digit, or 0 for a failed measurement."""


class Header(NamedTuple):
    columns: list[str]
    """Up to the last that `speed` prints, and spelled out: "encr./s" is "encrypt/s"."""
    has_extras: bool = False
    """Somebody has added columns of their own."""

    @classmethod
    def of(cls, names: list[str]) -> "Header":
        names = [
            SPELLINGS.get(stem, stem) + slash + unit
            for stem, slash, unit in (name.lower().partition("/") for name in names)
        ]
        # After the last rate, a name that repeats is an extra's, as in "sign ÷ stock".
        end = max(
            n + 1
            for n, name in enumerate(names)
            if name in KNOWN and (name.endswith("/s") or name not in names[:n])
        )
        return cls(names[:end], end < len(names) or not set(names) <= set(KNOWN))

    @classmethod
    def usual(cls, table: Table, values: list[str]) -> "Header":
        """For a row pasted without one. The times then confirm the guess."""
        names = table.operations[: 2 if table is Table.RSA and len(values) < 8 else None]
        oldest = table in (Table.RSA, Table.DSA) and 0 < len(values) <= 2
        if oldest and re.fullmatch(r"\d+\.\d{3}s", values[0]):  # SSLeay's
            return cls(list(names[: len(values)]))
        return cls([*names, *(f"{name}/s" for name in names)])

    @property
    def operations(self) -> set[str]:
        return {column.removesuffix("/s") for column in self.columns if column in KNOWN}

    def fits(self, table: Table) -> bool:
        return self.operations <= set(table.operations)


def cells(text: str) -> list[str]:
    """Of plain text, a Markdown table or a spreadsheet's export."""
    found = re.findall(r"[^ |;*\"`]+", text)
    if len(found) == 1:
        found = found[0].split(",")
    return [cell for cell in (cell.strip(",") for cell in found) if cell]


def are_results(values: list[str]) -> bool:
    """A damaged row must count as one, so that it is refused instead of passed over."""
    return bool(values) and (
        all(map(CELL.fullmatch, values[:2])) or bool(re.match(r"-?\d+[.,]\d{3}", values[0]))
    )


def without_remark(values: list[str]) -> tuple[list[str], str]:
    """Splits off what somebody wrote after the numbers, such as "<- patched" or a full stop."""
    values = [re.sub(r"(?:(?<=\.\d)|(?<=\dk))\.$", "", value) for value in values]
    end = next((n for n, v in enumerate(values) if not (v[0].isdigit() or CELL.fullmatch(v))), None)
    return (values, "") if end is None else (values[:end], " ".join(values[end:]))


def failed_value(cell: str) -> float:
    """Of a cell that is negative, or no number."""
    if re.search("nan|#I(?!NF)", cell, re.IGNORECASE):
        return math.nan
    return -1.0 if cell.startswith("-") else math.inf


def is_failed(cell: str) -> bool:
    return bool((cell[0] == "-" and CELL.fullmatch(cell)) or FAILED.fullmatch(cell.rstrip("sk")))


def from_row(values: list[str], table: Table, header: Header, warn: Callable[[str], None]) -> Rates:
    columns = header.columns
    known = [column for column in columns if column in KNOWN]
    if len(values) < len(columns):
        raise ValueError(f"the row has {len(values)} of {len(columns)} columns, so it {CUT_OFF}")
    if len(set(known)) < len(known):
        raise ValueError("the header has a column twice: paste the tables one below the other")
    if len(values) == len(columns):
        _require_its_end(dict(zip(columns, values, strict=True)), columns[-1])
    if len(values) == len(columns) or header.has_extras:
        return _from_cells(dict(zip(columns, values, strict=False)), table, warn)
    # Only times beside the rates can show which cells are somebody's addition.
    checked = any(f"{column}/s" in columns for column in columns)
    for start in range(len(values) - len(columns) + 1) if checked else ():
        with contextlib.suppress(ValueError):
            found = _from_cells(dict(zip(columns, values[start:], strict=False)), table, warn)
            warn("A row has more cells than its header: the others were ignored.")
            return found
    raise ValueError(f"the row does not fit the header `{' '.join(columns)}`: paste its own")


def _require_its_end(row: dict[str, str], last: str) -> None:
    """A whole number that ends a row of decimals has lost its end."""
    decimals = any(re.search(r"[.,]\d", cell) for name, cell in row.items() if "/s" in name)
    decimals |= last == "derive/s" and row.get("derive", "").endswith("s")  # its only rate
    if re.fullmatch(r"\d+[.,]" + "?" * decimals, row[last]):
        raise ValueError(f"the row ends in {row[last]!r}, so it {CUT_OFF}")


def _from_cells(row: dict[str, str], table: Table, warn: Callable[[str], None]) -> Rates:
    rates = {}
    for operation in table.operations:
        time, rate = _number(row.get(operation), TIME), _number(row.get(f"{operation}/s"), RATE)
        if time and rate and min(time.step, rate.step) and not _reciprocal(time, rate, 0):
            both = f"{operation} takes {row[operation]} but runs {rate.value:.1f} times a second"
            if not _reciprocal(time, rate, RETYPED):
                raise ValueError(f"{both}, which cannot both be true: paste the table unedited")
            warn(f"A row was edited: {both}. The rate was used.")
        if rate and (rate.value or not (time and is_rate(time.value))):
            rates[operation] = rate.value
        elif time:  # too slow for the rate's decimal, or it has none
            rates[operation] = 1 / time.value if time.value else math.inf
            if not rate:
                warn(f"There is no {operation}/s column: that rate comes from a rounded time.")
    return rates


@functools.lru_cache(maxsize=1024)
def _number(cell: str | None, shape: re.Pattern[str]) -> Number | None:
    if cell is None:
        return None
    if is_failed(cell):
        return Number(failed_value(cell), 0)
    if not (match := shape.fullmatch(cell)):
        kind = "a time, such as 0.000800s" if shape is TIME else "a rate, such as 1250.0"
        raise ValueError(f"{cell!r} is not as `speed` prints {kind}: paste the table unedited")
    whole, decimals = match.groups("")
    return Number(float(f"{whole.replace(',', '')}.{decimals}"), 10.0 ** -len(decimals))


def _reciprocal(time: Number, rate: Number, slack: float) -> bool:
    """Within the rounding of both, and `slack` more."""
    low = max(time.value - time.step, 0) * (rate.value - rate.step)
    return low - slack <= 1 <= (time.value + time.step) * (rate.value + rate.step) + slack
