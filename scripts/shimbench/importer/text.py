"""From a file to lines, without what editors, terminals and forums add."""

import html
import math
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from shimbench.errors import InputError

STDIN = "-"
MAX_BYTES = 16 << 20
# Only `compiler:` is ever longer. With lines bounded, so is every pattern's work on one.
MAX_LINE = 400
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
RESULT_MARKS = ("bits", "sign/s", "+F2:")
MISREAD_BOM = re.compile("ÿþ|þÿ|ï»¿|\ufffe")
LINE_END = re.compile(r"[\r\n\x85\u2028\u2029]|(?i:<br ?/?>)")
DECORATION = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\(B"  # terminal sequences
    r"|[\x00-\x08\x0e-\x1f\x7f\u200b-\u200f\u2060\ufeff]"
    r"|(?i:</?(?:pre|code|tt|p|b|i|u|em|strong|h[1-6]|div|span|details|summary|blockquote)"
    r"(?: [\w-]+=[^<>]*)?>|\[/?(?:code|quote|b|i|u)\])"
)
FENCE = re.compile(r"(?:`{3,}|~{3,}) ?[\w-]*")
QUOTING = re.compile(r"^[> ]*(?:\d{4}-\d\d-\d\dT[\d:.]+Z )?")  # the time is a CI log's


def read(name: str) -> bytes:
    if name != STDIN:
        with Path(name).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    elif sys.stdin is None:
        raise InputError("standard input is closed: name a file")
    else:
        name, data = "standard input", sys.stdin.buffer.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{name}: over {MAX_BYTES >> 20} MiB: keep only `openssl speed`'s output")
    return data


def decode(data: bytes) -> str:
    from charset_normalizer import from_bytes

    return str(from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf).best())


def is_garbled(text: str, data: bytes) -> bool:
    """Whether a part of `data` is in another encoding, so that its results would pass for prose."""
    seen, written = text.replace("\0", ""), data.replace(b"\0", b"")
    lost = any(seen.count(mark) < written.count(mark.encode()) for mark in RESULT_MARKS)
    return lost or bool(MISREAD_BOM.search(text))


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Those that are not blank, still to be cleaned."""
    text = text.replace("\0", "").replace("\r\r\n", "\n").replace("\r\n", "\n")
    for number, line in enumerate(LINE_END.split(text), 1):
        if line := line.strip():
            yield number, line if len(line) <= MAX_LINE else _shortened(line)


def _shortened(line: str) -> str:
    """Padding and colours go first, so that they never push a number off the end."""
    return " ".join(DECORATION.sub("", line[: 10 * MAX_LINE]).split())[:MAX_LINE]


def clean(line: str) -> str:
    line = DECORATION.sub("", html.unescape(line))
    line = QUOTING.sub("", " ".join(line.split()))
    return "" if FENCE.fullmatch(line) else line.strip("` ")
