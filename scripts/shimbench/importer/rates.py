"""The rates in a table's row or a +F2 record. A fault is a ValueError that says what is wrong."""

import re
from collections.abc import Callable

from shimbench.openssl_speed import OPERATIONS

Rates = dict[str, float]
"""Operations per second. An operation that failed is left out."""

CUT_OFF = "is cut off: paste the whole output"
# What `speed` prints, for rows pasted without their header. The times then confirm the guess.
USUAL_HEADERS = {2 * n: [*OPERATIONS[:n], *(f"{op}/s" for op in OPERATIONS[:n])] for n in (2, 4)}
FAILED = re.compile(r"-?(?:inf|nan)s?", re.IGNORECASE)
CELL = re.compile(rf"\d[\d.,]*s?|{FAILED.pattern}", re.IGNORECASE)
# `speed` prints a fixed number of decimals, so a number with fewer has lost its end.
TIME = re.compile(r"(\d{1,6})[.,](\d{6})s?")
RATE = re.compile(r"(\d{1,12}|\d{1,3}(?:,\d{3}){1,3}(?=\.))[.,](\d)")
RECORD = re.compile(r"\d{1,2}:(\d{3,5})((?::(?:\d{1,12}\.\d{6}|-?inf|-?nan)){2}){1,2}")
TIME_STEP, RATE_STEP = 1e-6, 0.1
RETYPED = 0.05
"""A time and a rate this close are in the right columns, though not from one run."""


def cells(text: str) -> list[str]:
    """Of plain text, a Markdown table or a spreadsheet's export."""
    found = re.findall(r"[^ |;*\"`]+", text)
    if len(found) == 1:
        found = found[0].split(",")
    return [cell for cell in (cell.strip(",") for cell in found) if cell]


def columns(text: str) -> list[str]:
    """Spelled out: "encr./s" is "encrypt/s"."""
    return [re.sub(r"cr\.?(?=/|$)", "crypt", cell.lower()) for cell in cells(text)]


def are_results(values: list[str]) -> bool:
    """A damaged row must count as one, so that it is refused instead of passed over."""
    return bool(values) and (
        all(map(CELL.fullmatch, values[:2])) or bool(re.match(r"\d+[.,]\d{3}", values[0]))
    )


def without_remark(values: list[str]) -> tuple[list[str], str]:
    """Splits off what somebody wrote after the numbers, such as "<- patched" or a full stop."""
    values = [re.sub(r"(?<=\.\d)\.$", "", value) for value in values]
    end = next((n for n, v in enumerate(values) if not (v[0].isdigit() or CELL.fullmatch(v))), None)
    return (values, "") if end is None else (values[:end], " ".join(values[end:]))


def from_row(values: list[str], header: list[str], warn: Callable[[str], None]) -> Rates:
    if len(values) < len(header):
        raise ValueError(f"the row has {len(values)} of {len(header)} columns, so it {CUT_OFF}")
    if len(values) > len(header) or len(set(header)) < len(header):
        raise ValueError(f"the row does not fit the header `{' '.join(header)}`: paste its own")
    row = dict(zip(header, values, strict=True))
    rates = {}
    for operation in OPERATIONS:
        time = _number(row[operation], TIME) if operation in row else None
        if f"{operation}/s" not in row:
            if operation in row:
                raise ValueError(f"the header has no {operation}/s, so it {CUT_OFF}")
            continue
        rate = _number(row[f"{operation}/s"], RATE)
        if time is not None and rate is not None and not _reciprocal(time, rate, 0):
            both = f"{operation} takes {row[operation]} but runs {rate:.1f} times a second"
            if not _reciprocal(time, rate, RETYPED):
                raise ValueError(f"{both}, which cannot both be true: paste the table unedited")
            warn(f"A row was edited: {both}. The rate was used.")
        if rate:
            rates[operation] = rate
        elif rate == 0 and time:  # too slow for the rate's one decimal
            rates[operation] = 1 / time
    return rates


def _number(cell: str, shape: re.Pattern[str]) -> float | None:
    if FAILED.fullmatch(cell):
        return None
    if not (match := shape.fullmatch(cell)):
        raise ValueError(
            f"{cell!r} is not as `speed` prints it, so the row was edited or {CUT_OFF}"
        )
    return float(f"{match[1].replace(',', '')}.{match[2]}")


def _reciprocal(time: float, rate: float, slack: float) -> bool:
    """Within the rounding of both, and `slack` more."""
    low, high = (time - TIME_STEP) * (rate - RATE_STEP), (time + TIME_STEP) * (rate + RATE_STEP)
    return low - slack <= 1 <= high + slack


def from_record(record: str) -> tuple[int, Rates, bool]:
    """The size and rates of what follows "+F2:", and whether it held seconds.

    Before 1.1.1, and in LibreSSL, it holds seconds per operation, and `-mr` prints no version. No
    machine takes a second to verify, so that value tells them apart.
    """
    if not (match := RECORD.fullmatch(record)):
        raise ValueError(f"the +F2 record {CUT_OFF}")
    values = [0.0 if FAILED.fullmatch(v) else float(v) for v in record.split(":")[2:]]
    in_seconds = len(values) == 2 and (values[1] or values[0]) < 1
    pairs = zip(OPERATIONS, values, strict=False)
    return int(match[1]), {op: 1 / v if in_seconds else v for op, v in pairs if v}, in_seconds
