"""Shows the sum of SHIM_REPORT files: in all, and for each program."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from shimbench.data.model import Json
from shimbench.errors import InputError
from shimbench.present import cells, terminal, wording
from shimbench.present.summary import Table
from shimbench.system import live, report_lines

UNNAMED = "(unnamed)"
COLUMNS = {
    "RSA private": (live.PRIVATE_OPS,),
    "Blinded": ("blinding.blinded_ops",),
    "RSA served": live.SERVED["modexp"][:1],
    "Others served": live.SERVED["modexp"][1:],
    "Declined": live.DECLINED,
}
READABLE_FORM = re.compile(r"libshim: pid \d+")
MOST_NAMED = 5
BOM = "\ufeff"  # files that were joined have one each


class Reading(NamedTuple):
    lines: list[Json]
    warnings: list[str]


def read(files: Iterable[tuple[str, bytes]]) -> Reading:
    """Takes each file's name and bytes."""
    reading = Reading([], [])
    for given, data in files:
        name, text = wording.printable(given), data.decode(errors="replace").replace(BOM, "")
        try:
            lines, skipped = report_lines.parse(text)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        if not lines and READABLE_FORM.search(text):
            raise InputError(
                f"{name} is the readable form that SHIM_REPORT=stderr prints, which can't be "
                "summed: set SHIM_REPORT to a file's path, and name that file"
            )
        if not lines and skipped and not text.lstrip().startswith('{"'):
            raise InputError(
                f"{name} has no line of the shim's: name a file that SHIM_REPORT wrote, in UTF-8, "
                "or the directory of a run"
            )
        if skipped:
            reading.warnings.append(f"{name}: {_skipped(sorted(set(skipped)))}")
        elif not lines:
            reading.warnings.append(f"{name} is empty")
        reading.lines.extend(lines)
    if not reading.lines:
        raise InputError(
            f"there is no whole line to sum ({'; '.join(reading.warnings)}). A process writes "
            "its line when it ends: for one that still runs, use `shimbench status PID`"
        )
    return reading


def as_json(reading: Reading) -> str:
    document = {
        "schema": 1,
        "total": _summed(reading.lines),
        "programs": [{"program": name, **_summed(own)} for name, own in _programs(reading.lines)],
        "warnings": reading.warnings,
    }
    return json.dumps(document, indent=1, sort_keys=True) + "\n"


def as_text(reading: Reading) -> str:
    lines = reading.lines
    groups = _programs(lines)
    if len(groups) > 1:
        groups.append(("all programs", lines))
    rows = [[name or UNNAMED, *_numbers(own)] for name, own in groups]
    title = "RSA's private operations, and the exponentiations that a kernel served or declined"
    table, total = Table(title, ["Program", "Lines", *COLUMNS], rows), _summed(lines)
    return terminal.page([table, *_notes(lines, total), _answer(total)])


def _skipped(numbers: Sequence[int]) -> str:
    named = ", ".join(map(str, numbers[:MOST_NAMED]))
    more = f" and {len(numbers) - MOST_NAMED:,} more" if len(numbers) > MOST_NAMED else ""
    where = f"line{'s' * (len(numbers) > 1)} {named}{more}"
    return f"left out what is torn, or is not the shim's, at {where}"


def _programs(lines: Sequence[Json]) -> list[tuple[str | None, list[Json]]]:
    """The one with the most RSA operations first."""
    groups: defaultdict[str | None, list[Json]] = defaultdict(list)
    for line in lines:
        groups[str(line["program"]) if line.get("program") else None].append(line)

    def rank(name: str | None) -> tuple[int, str]:
        return -sum(line["blinding"]["private_ops"] or 0 for line in groups[name]), name or ""

    return [(name, groups[name]) for name in sorted(groups, key=rank)]


def _summed(lines: Sequence[Json]) -> Json:
    times = _distinct(line.get("time") for line in lines)
    return {
        "lines": len(lines),
        "early_lines": sum(line.get("written_at") == "sandbox" for line in lines),
        "unobserved_lines": sum(line["blinding"]["private_ops"] is None for line in lines),
        "first": min(times, default=None),
        "last": max(times, default=None),
        "versions": _distinct(line.get("version") for line in lines),
        **report_lines.with_fields({}, report_lines.counts(lines)),
    }


def _distinct(values: Iterable[object]) -> list[str]:
    return sorted({str(value) for value in values if value})


def _numbers(lines: Sequence[Json]) -> Iterator[cells.Cell]:
    yield cells.plain(len(lines))
    counts = report_lines.counts(lines)
    for names in COLUMNS.values():
        known = [count for name in names if (count := counts.get(name)) is not None]
        yield cells.plain(sum(known)) if known else cells.Number("–", str)


def _notes(lines: Sequence[Json], total: Json) -> Iterator[str]:
    if total["first"]:
        yield f"Written from {total['first']} to {total['last']}."
    if total["versions"]:
        yield f"By libshim {', '.join(total['versions'])}."
    counts = report_lines.counts(lines)
    for family in ("addsub", "inverse"):
        if calls := sum(n or 0 for name, n in counts.items() if name.startswith(family)):
            yield f"{live.FAMILIES[family].capitalize()} served {wording.count(calls, 'call')}."
    for fact, times in Counter(fact for line in lines for fact in _facts(line)).most_common():
        yield f"In {wording.count(times, 'line')}: {fact}."


def _facts(line: Json) -> Iterator[str]:
    library, modexp = line["libcrypto"], line["modexp"]
    yield f"libcrypto {library.get('version')}, {library.get('path')}"
    if library.get("limit"):
        yield f"the shim's reach is limited, because {library['limit']}"
    if line.get("fips_provider"):
        yield "the FIPS provider was loaded, and the shim neither serves nor counts its work"
    if line["blinding"]["private_ops"] is None:
        yield "RSA operations could not be seen, and are missing from the sum"
    if line["blinding"].get("mode") == "off":
        yield "blinding was switched off, which is for measurement only"
    if modexp.get("mode") == "off":
        yield "no exponentiation kernel was asked for: set SHIM_FAST=on"
    elif modexp.get("why_not"):
        yield f"no exponentiation kernel ran, because {modexp['why_not']}"
    elif modexp.get("kernel"):
        yield f"the exponentiation kernel is {modexp['kernel']}"
    if line.get("written_at") == "sandbox":
        yield "written before the process entered a sandbox, so later calls may be missing"


def _answer(counts: Json) -> str:
    where = f"In all, {wording.count(counts['lines'], 'line')}"
    if (operations := counts["blinding"]["private_ops"]) is None:
        return f"{where}, and none could see RSA's private operations."
    served = counts.get("modexp", {}).get("calls") or 0
    return (
        f"{where} and {wording.count(operations, 'RSA private operation')}; a kernel served "
        f"{wording.count(served, 'pair')} of RSA's exponentiations."
    )
