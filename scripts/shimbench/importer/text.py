"""From a file to lines, without what editors, terminals and forums add."""

import codecs
import html
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from shimbench.errors import InputError

STDIN = "-"
MAX_BYTES = 16 << 20
# Only `compiler:` is ever longer. With lines bounded, so is every pattern's work on one.
MAX_LINE = 400
BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # starts with UTF-16's mark, so it goes first
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
LINE_END = re.compile(r"[\r\n\x85\u2028\u2029]|<br ?/?>")
DECORATION = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\(B"  # terminal sequences
    r"|[\x00-\x08\x0e-\x1f\x7f\u200b-\u200f\u2060\ufeff]"
    r"|</?(?:pre|code|p|b|details|summary|blockquote)>|\[/?(?:code|quote)\]"
)
FENCE = re.compile(r"(?:`{3,}|~{3,}) ?[\w-]*")
QUOTING = re.compile(r"^[> ]*(?:\d{4}-\d\d-\d\dT[\d:.]+Z )?")  # the time is a CI log's


def read(name: str) -> bytes:
    if name == STDIN:
        if sys.stdin is None:
            raise InputError("standard input is closed: name a file")
        return _read_limited(sys.stdin.buffer, "standard input")
    with Path(name).open("rb") as file:
        if os.fstat(file.fileno()).st_size > MAX_BYTES:
            raise _too_large(name)
        return _read_limited(file, name)


def _read_limited(file: BinaryIO, name: str) -> bytes:
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise _too_large(name)
    return data


def _too_large(name: str) -> InputError:
    return InputError(f"{name}: over {MAX_BYTES >> 20} MiB: keep only `openssl speed`'s output")


def decode(data: bytes) -> str:
    # PowerShell's >> appends UTF-16 to any file, so a file can be partly wide and partly not.
    has_narrow_text = b"sign/s" in data or b"+F2:" in data or b" bits " in data
    if not has_narrow_text:
        for mark, encoding in BYTE_ORDER_MARKS:
            if data.startswith(mark):
                return data.decode(encoding, "replace")
        even, odd = data[::2].count(0), data[1::2].count(0)
        if max(even, odd) > max(len(data) // 4, 4 * min(even, odd)):
            return data.decode("utf-16-le" if odd > even else "utf-16-be", "replace")
    for mark in (b"\0", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        data = data.replace(mark, b"")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Those that are not blank, still to be cleaned."""
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n")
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
