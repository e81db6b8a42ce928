"""The rates in a table's row or a +F2 record. A fault is a ValueError that says what is wrong."""

import re

from shimbench.openssl_speed import OPERATIONS

Rates = dict[str, float]
"""Operations per second. An operation that failed is left out."""

CUT_OFF = "is cut off: paste the whole output"
# What `speed` prints, for rows pasted without their header. The times then confirm the guess.
USUAL_HEADERS = {2 * n: [*OPERATIONS[:n], *(f"{op}/s" for op in OPERATIONS[:n])] for n in (2, 4)}
FAILED = re.compile(r"-?(?:inf|nan)s?", re.IGNORECASE)
# `speed` prints a fixed number of decimals, so a number with fewer has lost its end.
TIME = re.compile(r"(\d{1,6})[.,](\d{6})s?")
RATE = re.compile(r"(\d{1,12}|\d{1,3}(?:,\d{3}){1,3}(?=\.))[.,](\d)")
RECORD = re.compile(r"\d{1,2}:(\d{3,5})((?::(?:\d{1,12}\.\d{6}|-?inf|-?nan)){2}){1,2}")
TIME_STEP, RATE_STEP = 1e-6, 0.1


def cells(text: str) -> list[str]:
    """Of plain text, a Markdown table or a spreadsheet's export."""
    found = re.findall(r"[^ |;*\"`]+", text)
    if len(found) == 1:
        found = found[0].split(",")
    return [cell for cell in (cell.strip(",") for cell in found) if cell]


def columns(text: str) -> list[str]:
    """Spelled out: "encr./s" is "encrypt/s"."""
    return [re.sub(r"cr\.?(?=/|$)", "crypt", cell.lower()) for cell in cells(text)]


def from_row(values: list[str], header: list[str]) -> Rates:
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
        if time is not None and rate is not None and not _reciprocal(time, rate):
            raise ValueError(
                f"{operation} takes {row[operation]} but runs {row[f'{operation}/s']} times a "
                "second, which cannot both be true: paste the row and its header unedited"
            )
        # Below 10/s, the time has more digits than the rate; but only a zero is worth replacing.
        if rate or (rate == 0 and time):
            rates[operation] = rate or 1 / (time or 1)
    return rates


def _number(cell: str, shape: re.Pattern[str]) -> float | None:
    if FAILED.fullmatch(cell):
        return None
    if not (match := shape.fullmatch(cell)):
        raise ValueError(
            f"{cell!r} is not as `speed` prints it, so the row was edited or {CUT_OFF}"
        )
    return float(f"{match[1].replace(',', '')}.{match[2]}")


def _reciprocal(time: float, rate: float) -> bool:
    """Within the rounding of both."""
    return (time - TIME_STEP) * (rate - RATE_STEP) <= 1 <= (time + TIME_STEP) * (rate + RATE_STEP)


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
