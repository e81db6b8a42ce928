"""The rows of ciphers, digests and MACs. A fault is a ValueError that says what is wrong."""

import math
import re
from collections.abc import Callable, Sequence

from shimbench.importer import rates
from shimbench.importer.tables import Rates, block

USUAL = (16, 64, 256, 1024, 8192, 16384)
"""Before 1.1.0, and in LibreSSL, without the last."""
BY_FLAG = {"aead": (2, 31, 136, 1024, 8192, 16384), "mb": tuple(8192 << n for n in range(5))}
TAKES_FLAG = re.compile(r"gcm|ccm|ocb|siv|poly1305|cbc-hmac|evp|ascon", re.IGNORECASE)
MAX_BARE = 10_000
"""Above this many bytes a second, `speed` prints thousands and a k."""


def sizes(header: Sequence[str]) -> list[str]:
    return [*map(block, re.findall(r"(\d+) ?bytes", " ".join(header), re.IGNORECASE))]


def without_header(name: str, count: int, command: str, warn: Callable[[str], None]) -> list[str]:
    """The sizes of `count` cells, as far as the command or the algorithm leaves no choice."""
    if one := re.search(r" --?bytes[ =](\d{1,10})\b", command):
        return [block(one[1])]
    if flag := re.search(r" --?(aead|mb)\b", command):
        return [*map(block, BY_FLAG[flag[1]])]
    if count in (5, 6) and (command or not TAKES_FLAG.search(name)):
        warn("The table has no header: its block sizes were taken to be the usual ones.")
        return [*map(block, USUAL[:count])]
    warn("The table has no header, so its block sizes are unknown: add the line `type 16 bytes`.")
    return [f"column {n}" for n in range(1, count + 1)]


def from_row(cells: list[str], columns: Sequence[str]) -> Rates:
    if len(cells) < len(columns):
        counted = f"{len(cells)} of {len(columns)} columns"
        raise ValueError(f"the row has {counted}, so it {rates.CUT_OFF}")
    if len(cells) > len(columns):
        raise ValueError(
            f"the row has more cells than {len(columns)} block sizes: paste its header"
        )
    found = [*map(_rate, cells)]
    # A cut before the last k divides by 1,000, and no larger block is thirty times slower.
    if len(found) > 1 and cells[-1][-1].isdigit() and 0 < 30 * found[-1] < found[-2] < math.inf:
        raise ValueError(f"the row ends in {cells[-1]!r}, so it {rates.CUT_OFF}")
    return dict(zip(columns, found, strict=True))


def _rate(cell: str) -> float:
    if rates.is_failed(cell):
        return rates.failed_value(cell)
    match = rates.RATE.fullmatch(cell.rstrip("kK"))
    if match:
        number = f"{match[1].replace(',', '')}.{match[2] or 0}"
        if cell[-1] in "kK":
            return float(f"{number}e3")
        if float(number) <= MAX_BARE and len(match[2] or "") == 2:
            return float(number)
    raise ValueError(
        f"{cell!r} is not as `speed` prints bytes a second, such as 50622.20k, so the row is cut "
        "off or edited: paste it as it was"
    )
