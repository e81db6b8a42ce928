"""The Markdown for one block, `SOURCE PART [WORD...]`.

Of `results`, all machines as questions.py defines:
    headline | machines | answer NAME
Of a run, where results/newest/STUDY is the latest machine that has it:
    headline | method | command | warnings | notes | tables | conditions | machine | cpu | openssl
    figure [SUFFIX]
    table N | table WORDS       by its number or its title
    estimate SUBJECT CASE [STYLE] [metric=M] [baseline=B] [unit=U]
                                named as in the CSV; a ratio of times takes only percent and times
Of a JSON file, at a path such as runs.0.seconds:
    value PATH [FORMAT] | table PATH KEY=HEADING...
Of any path:
    call MODULE:FUNCTION [WORD...]      the Markdown or Table that a function under scripts/ makes
"""

import json
import pkgutil
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from shimbench.data import store
from shimbench.errors import InputError
from shimbench.present import markdown, wording
from shimbench.present.summary import Estimate, Ratio, Table
from shimbench.report import draw, reference
from shimbench.report.reports import Report
from shimbench.stats import Interval
from tools.publish import across, questions
from tools.publish.sources import Sources

STYLES: dict[str, Callable[[Interval], str]] = {
    "percent": wording.change,
    "times": wording.times,
    "finding": wording.finding,
    "verdict": wording.verdict,
    "amount": wording.amount,
}
OWN_PACKAGES = ("shimbench.", "tools.")


def fill(sources: Sources, path: Path, part: str, words: list[str]) -> str:
    if path == sources.root / "results":
        return _of_machines(sources, part, words)
    if path.is_dir() and part != "call":
        if not (path / store.RUN_FILE).exists():
            raise InputError(f"{path} holds no run: name one of its JSON files")
        if part == "figure":
            return _figure(sources, sources.report(path), " ".join(words))
        return _of_run(sources.report(path), part, words)
    try:
        return _of_json(path, part, words)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, ImportError) as error:
        raise InputError(f"{path} gives no `{part} {' '.join(words)}`: {error!r}") from None


def _of_machines(sources: Sources, part: str, words: list[str]) -> str:
    match part, words:
        case "headline", []:
            figure = across.figure(sources, "headline", questions.HEADLINE)
            table = across.table(sources, questions.HEADLINE_ROWS, questions.HEADLINE_MACHINES)
            return f"{figure}\n\n{table}"
        case "machines", []:
            return across.machines(sources)
        case "answer", [name] if name in questions.QUESTIONS:
            return across.answer(sources, name, questions.QUESTIONS[name])
    raise InputError(f"choose from headline, machines, answer {'|'.join(questions.QUESTIONS)}")


def _figure(sources: Sources, report: Report, suffix: str) -> str:
    """One of the study's own."""
    if suffix not in (figures := report.summary.figures):
        raise InputError(f"no figure {suffix!r}: choose from {', '.join(map(repr, figures))}")
    frame = draw.Frame(figures[suffix], [report.provenance])
    return sources.show(f"study-{draw.stem(report.name, suffix)}", frame, frame.chart.title)


def _of_run(report: Report, part: str, words: list[str]) -> str:
    summary = report.summary
    if part == "table":
        return markdown.table(_choose(summary.tables, words))
    if part == "estimate":
        return markdown.escape(_estimate(report, words))
    plain = {
        "headline": markdown.paragraph(summary.headline),
        "conditions": markdown.paragraph(report.provenance),
        "machine": reference.name(report.directory.parent),
        "cpu": markdown.escape(report.run.machine.name),
        "openssl": markdown.escape(report.run.openssl.version),
        "method": markdown.paragraph(summary.method),
        "warnings": markdown.bullets(summary.warnings),
        "notes": markdown.bullets(summary.notes),
        "command": markdown.code(report.command),
        "tables": "\n\n".join(
            f"**{markdown.escape(table.title)}**\n\n{markdown.table(table)}"
            for table in summary.tables
        ),
    }
    if part not in plain or words:
        raise InputError(f"unknown part: choose from table, estimate, figure, {', '.join(plain)}")
    return plain[part]


def _choose(tables: list[Table], words: list[str]) -> Table:
    """By its number from 1, its title, or a piece of its title that no other has."""
    name = " ".join(words).casefold()
    if name.isdecimal() and 1 <= int(name) <= len(tables):
        return tables[int(name) - 1]
    found = [table for table in tables if name == table.title.casefold()] or [
        table for table in tables if name in table.title.casefold()
    ]
    if len(found) != 1:
        titles = "; ".join(f"{n} {table.title}" for n, table in enumerate(tables, 1))
        raise InputError(f"{len(found)} tables match {name!r}: choose from {titles}")
    return found[0]


def _estimate(report: Report, words: list[str]) -> str:
    """`SUBJECT CASE [STYLE] [metric=NAME] [baseline=NAME] [unit=NAME]`."""
    if len(words) < 2:
        raise InputError("an estimate needs a SUBJECT and a CASE, as in `--format csv`")
    wanted, style = {"subject": words[0], "case": words[1]}, "percent"
    for word in words[2:]:
        field, _, value = word.partition("=")
        if word in STYLES:
            style = word
        elif field in ("metric", "baseline", "unit"):
            wanted[field] = value
        else:
            known = ", ".join(STYLES)
            raise InputError(f"{word!r} is not metric=, baseline=, unit= or one of {known}")
    pool = [e for e in report.summary.estimates if style in _styles_for(e)]
    found = [e for e in pool if all(getattr(e, field) == v for field, v in wanted.items())]
    if len(found) != 1:
        choices = (
            f"{field}: {', '.join(dict.fromkeys(str(getattr(e, field)) for e in found or pool))}"
            for field in ("subject", "case", "metric", "baseline", "unit")
        )
        raise InputError(f"{len(found)} estimates match: choose by {'; '.join(choices)}")
    return STYLES[style](found[0].interval)


def _styles_for(estimate: Estimate) -> Collection[str]:
    """Above 1 a ratio of time is slower, so the words "faster" and "slower" do not fit it."""
    if estimate.unit == Ratio.SPEED:
        return STYLES.keys() - {"amount"}
    return ("percent", "times") if estimate.is_ratio else ("amount",)


def _of_json(path: Path, part: str, words: list[str]) -> str:
    if part == "call":
        if not words[0].startswith(OWN_PACKAGES):
            raise InputError(f"{words[0]} is not a function of this project")
        made = pkgutil.resolve_name(words[0])(path, *words[1:])
        return markdown.table(made) if isinstance(made, Table) else str(made).strip()
    found = _at(json.loads(path.read_bytes()), words[0])
    if part == "value":
        return markdown.escape(format(found, *words[1:]))
    if part == "table":
        keys, headings = zip(*(word.split("=", 1) for word in words[1:]), strict=True)
        rows = [[str(_at(row, key)) for key in keys] for row in found]
        return markdown.table(Table("", list(headings), rows))
    raise InputError(f"unknown part {part!r} of a JSON file: choose from value, table, call")


def _at(document: Any, dotted: str) -> Any:
    for step in filter(None, dotted.split(".")):
        document = document[int(step) if isinstance(document, list) else step]
    return document
