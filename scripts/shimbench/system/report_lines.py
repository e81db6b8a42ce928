"""The lines that the shim appends to a SHIM_REPORT file, and their sum."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from shimbench.data.model import Json
from shimbench.errors import InputError

SCHEMA = 1
SECTIONS = ("blinding", "addsub", "inverse", "modexp")
# Not only at a line's start: an earlier shim glues its line to a torn one.
START = re.compile(r'(?=^\{|\{\s*"schema")', re.MULTILINE)


Counts = dict[str, int | None]
"""By dotted field name, such as "modexp.declined.size". None if it could not be observed."""


class Contents(NamedTuple):
    lines: list[Json]
    skipped: list[int]
    """The numbers of the file's lines at which something else than a whole report starts."""


def parse(text: str) -> Contents:
    """Raises InputError for a line of another schema, whose counts may mean something else."""
    found = Contents([], [])
    decoder = json.JSONDecoder()
    number = 1
    for piece in START.split(text):
        try:
            line, end = decoder.raw_decode(piece)
        except (ValueError, RecursionError):
            line, end = None, 0
        if isinstance(line, dict) and line.get("schema", SCHEMA) != SCHEMA:
            raise InputError(
                f"line {number} has schema {json.dumps(line['schema'])[:20]}, and this shimbench "
                f"reads schema {SCHEMA}: use the shimbench that came with that shim"
            )
        if _is_whole(line):
            found.lines.append(line)
        else:
            end = 0
        if rest := piece[end:].lstrip():
            found.skipped.append(number + piece.count("\n", 0, len(piece) - len(rest)))
        number += piece.count("\n")
    return found


def counts(lines: Sequence[Json]) -> Counts:
    """Every count, summed over the lines that could observe it."""
    summed: Counts = {}
    for line in lines:
        for name, value in _counts(line).items():
            before = summed.get(name)
            summed[name] = before if value is None else (before or 0) + value
    return summed


def total(lines: Sequence[Json]) -> Json:
    """One line with the counts of all. All else describes the process that did the most."""
    ranked = sorted(lines, key=lambda r: (r["blinding"]["private_ops"] or 0, r["addsub"]["calls"]))
    return with_fields(ranked[-1], counts(lines))


def with_fields(line: Json, fields: Json) -> Json:
    """A copy of the line, in which each of the dotted `fields` is set."""
    result = dict(line)
    for dotted, value in fields.items():
        *sections, name = dotted.split(".")
        place = result
        for section in sections:
            inner = place.get(section)
            place[section] = dict(inner) if isinstance(inner, dict) else {}
            place = place[section]
        place[name] = value
    return result


def _counts(line: Json) -> Counts:
    found: Counts = {}
    for section in SECTIONS:
        for name, value in line[section].items():
            if name == "declined":
                found |= {f"{section}.declined.{cause}": count for cause, count in value.items()}
            elif name.endswith(("calls", "_ops")):
                found[f"{section}.{name}"] = value
    return found


def _is_whole(line: Any) -> bool:
    try:
        numbers = [value for value in _counts(line).values() if value is not None]
        return (
            all(type(number) is int and 0 <= number < 2**64 for number in numbers)
            and "schema" in line
            and "private_ops" in line["blinding"]
            and isinstance(line["libcrypto"], dict)
        )
    except (KeyError, TypeError, AttributeError):
        return False
