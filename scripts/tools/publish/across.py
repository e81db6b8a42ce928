"""One quantity on every reference machine, as a figure, a sentence or a table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from shimbench.data.config_names import STOCK
from shimbench.present import cells, markdown, wording
from shimbench.present.cells import Cell
from shimbench.present.figures import scales
from shimbench.present.figures.rows import Mark, Rows
from shimbench.present.figures.style import Look, run_look
from shimbench.present.summary import Estimate, Table
from shimbench.report import draw, overlay, reference
from shimbench.report.reports import Report
from shimbench.stats import Interval
from tools.publish.sources import Sources


class Measure(NamedTuple):
    """Names a ratio among a study's estimates."""

    study: str
    subject: str
    case: str
    baseline: str | None = STOCK
    metric: str | None = None


@dataclass(frozen=True)
class Question:
    subject: str
    """Opens the answer, and the figure's title."""
    lead: Measure
    """What those quote. It is one of the figure's bars."""
    quantity: str
    panels: dict[str, dict[str, Measure]]
    """By title, and then by row."""
    every_version: bool = False
    """Whether a machine gets a bar for each version of OpenSSL that it has."""


@dataclass(frozen=True)
class Reading:
    machine: Path
    report: Report
    estimate: Estimate

    @property
    def version(self) -> str:
        return self.report.run.openssl.version

    @property
    def doubt(self) -> str:
        return "" if self.estimate.interval.bounds else f" ({wording.TOO_FEW})"


def readings(sources: Sources, measure: Measure, every_version: bool = False) -> list[Reading]:
    """One for each machine, from its main run, the newest machine's first."""
    found: dict[tuple[Path, str], Reading] = {}
    for machine in sources.machines:
        for reading in _on(sources, machine, measure):
            found.setdefault((machine, reading.version * every_version), reading)
    if not found:
        sources.missing.add(f"{measure.study}'s {measure.subject} in {measure.case!r}")
    return list(found.values())


def _on(sources: Sources, machine: Path, measure: Measure) -> Iterator[Reading]:
    for folder in reference.runs(machine, measure.study):
        report = sources.report(folder)
        if found := report.summary.ratio(
            measure.subject, measure.case, measure.metric, measure.baseline
        ):
            yield Reading(machine, report, found)


def answer(sources: Sources, name: str, question: Question) -> str:
    if not (lead := readings(sources, question.lead)):
        return "No reference run has measured this yet."
    word = wording.times if wording.are_large(_ratios(sources, question)) else wording.change
    sentence = _sentence(
        question.subject, lead, [word(r.estimate.interval) + r.doubt for r in lead]
    )
    return f"{markdown.paragraph(sentence)}\n\n{figure(sources, name, question)}"


def figure(sources: Sources, name: str, question: Question) -> str:
    found = [
        (title, row, reading)
        for title, rows in question.panels.items()
        for row, measure in rows.items()
        for reading in readings(sources, measure, question.every_version)
    ]
    if not (lead := readings(sources, question.lead)):
        return ""
    series = _series(sources, [reading for _, _, reading in found])
    panels: dict[str, list[Mark]] = {}
    for title, row, r in found:
        look, label = series[r.machine, r.version]
        mark = Mark(row, r.estimate.interval, look, overlay.noise(r.report, r.estimate), label)
        panels.setdefault(title, []).append(mark)
    scale = scales.of_ratios(_ratios(sources, question))
    values = [scale.text(r.estimate.interval.value) for r in lead]
    title = _sentence(question.subject, lead, values).replace(": ", ":\n", 1)
    chart = Rows(title, panels, question.quantity, bars=True)
    footer = _footer(sources, [reading for _, _, reading in found])
    return sources.show(name, draw.Frame(chart, ["\n".join(footer)]), question.quantity)


def table(sources: Sources, rows: Mapping[str, Measure], kinds: Mapping[str, str]) -> str:
    """A column for each machine that `kinds` describes."""

    def cells_of(measure: Measure) -> Iterator[Cell]:
        found = {r.machine.name: r.estimate.interval for r in readings(sources, measure)}
        word = cells.for_ratios(found.values())
        return (word(found[machine]) if machine in found else "–" for machine in kinds)

    headings = [f"{reference.name(Path(machine))}, {kind}" for machine, kind in kinds.items()]
    body = [[label, *cells_of(measure)] for label, measure in rows.items()]
    return markdown.table(Table("", ["", *headings], body))


def machines(sources: Sources) -> str:
    rows = []
    for machine in sources.machines:
        runs = [sources.report(file.parent).run for file in sorted(machine.glob("*/run.json"))]
        features = runs[0].machine.features
        rows.append(
            [
                runs[0].machine.name,
                cells.plain(runs[0].machine.cpus),
                *("yes" if flag in features else "no" for flag in ("avx512f", "avx512ifma")),
                ", ".join(sorted({run.commit or "unknown" for run in runs})),
            ]
        )
    return markdown.table(Table("", ["CPU", "CPUs", "AVX-512", "IFMA", "Commit"], rows))


def _ratios(sources: Sources, question: Question) -> list[Interval]:
    measures = [measure for rows in question.panels.values() for measure in rows.values()]
    return [r.estimate.interval for measure in measures for r in readings(sources, measure)]


def _sentence(subject: str, lead: Sequence[Reading], values: Sequence[str]) -> str:
    places = (
        f"{value} on {reference.name(r.machine)}" for r, value in zip(lead, values, strict=True)
    )
    return f"{subject}: {', '.join(places)}."


def _series(sources: Sources, found: Sequence[Reading]) -> dict[tuple[Path, str], tuple[Look, str]]:
    """A machine has one colour in every figure."""
    series = {}
    for colour, machine in enumerate(sources.machines):
        own = [reading for reading in found if reading.machine == machine]
        for hatch, version in enumerate(dict.fromkeys(reading.version for reading in own)):
            label = f"{reference.name(machine)}, {version}"
            series[machine, version] = run_look(colour, hatch), label
    return series


def _footer(sources: Sources, found: Sequence[Reading]) -> Iterator[str]:
    for machine in sources.machines:
        if own := [reading for reading in found if reading.machine == machine]:
            rounds = [reading.estimate.interval.rounds for reading in own]
            span = f"{min(rounds)} to " * (min(rounds) < max(rounds))
            commits = dict.fromkeys(reading.report.run.commit or "unknown" for reading in own)
            flags = dict.fromkeys(flag for reading in own for flag in reading.report.flags)
            yield (
                f"{own[0].report.run.machine.name} · "
                f"{span}{wording.count(max(rounds), 'round')} · libshim {', '.join(commits)}"
                + "".join(f" · {flag}" for flag in flags)
            )
