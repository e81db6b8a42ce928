"""Shows the sum of SHIM_REPORT files: in all, and for each program."""

import json
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from shimbench.data.model import Json
from shimbench.errors import InputError
from shimbench.present import cells, terminal, wording
from shimbench.present.summary import Table
from shimbench.system import report_lines

UNNAMED = "(unnamed)"
COLUMNS = ["Program", "Lines", "RSA private", "Blinded", "RSA served", "Others served", "Declined"]
OTHER_JOBS = ("single_calls", "public_calls", "double_calls")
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
    lines, total = reading.lines, _summed(reading.lines)
    rows = [_row(name or UNNAMED, _summed(own)) for name, own in _programs(lines)]
    if len(rows) > 1:
        rows.append(_row("all programs", total))
    title = "RSA's private operations, and the exponentiations that a kernel served or declined"
    table = terminal.page([Table(title, COLUMNS, rows)])
    sentences = (
        textwrap.fill(wording.printable(sentence), terminal.WIDTH, subsequent_indent="  ")
        for sentence in (*_notes(lines, total), _answer(total))
    )
    return "\n".join([table, *sentences, ""])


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
        **report_lines.counts(lines),
    }


def _distinct(values: Iterable[object]) -> list[str]:
    return sorted({str(value) for value in values if value})


def _row(name: str, counts: Json) -> list[cells.Cell]:
    blinding, modexp = counts["blinding"], counts.get("modexp", {})
    numbers = [counts["lines"], blinding["private_ops"], blinding.get("blinded_ops")]
    numbers.append(modexp.get("calls"))
    for parts in ([modexp.get(job) for job in OTHER_JOBS], modexp.get("declined", {}).values()):
        known = [part for part in parts if part is not None]
        numbers.append(sum(known) if known else None)
    shown = textwrap.fill(wording.printable(name), 20, max_lines=3, placeholder="…")
    return [shown, *(cells.Number(n, lambda n: "–" if n is None else f"{n:,}") for n in numbers)]


def _notes(lines: Sequence[Json], total: Json) -> Iterator[str]:
    if total["first"]:
        yield f"Written from {total['first']} to {total['last']}."
    if total["versions"]:
        yield f"By libshim {', '.join(total['versions'])}."
    for family, name in (("addsub", "Add/sub"), ("inverse", "The inverse")):
        if calls := sum(count or 0 for count in total.get(family, {}).values()):
            yield f"{name} served {wording.count(calls, 'call')}."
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
