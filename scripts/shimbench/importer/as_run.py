"""Imported readings as a stored run of one round."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from shimbench.data.model import (
    IMPORTED,
    UNKNOWN_MACHINE,
    Build,
    ConfigRecord,
    Metric,
    Run,
    Sample,
    now,
)
from shimbench.importer.reading import Reading
from shimbench.importer.tables import UNITS
from shimbench.present import wording


def name_uniquely(readings: Sequence[Reading]) -> None:
    """A run without a heading is named by its file, or its command if the file's differ."""
    commands = Counter(source for source, _ in {(r.source, r.command) for r in readings})
    for reading in readings:
        fallback = (commands[reading.source] > 1 and reading.command) or Path(reading.source).name
        reading.label = reading.label or wording.printable(fallback)
    uses = Counter(reading.label for reading in readings)
    for number, reading in enumerate(readings, 1):
        if uses[reading.label] > 1:
            reading.label += f" (run {number})"


def to_run(readings: Sequence[Reading], files: Sequence[str]) -> Run:
    """Files keep only their base names, because a stored run gets published."""
    named = {f"run-{number}": reading for number, reading in enumerate(readings, 1)}
    configs = {
        name: ConfigRecord(r.label, Build("", r.version or "unknown version", []), None, {}, [])
        for name, r in named.items()
    }
    cells = {name: list(reading.cells) for name, reading in named.items()}
    cases = dict.fromkeys(case for each in cells.values() for case, _ in each)
    sources = {
        name: {
            "file": Path(r.source).name,
            "line": r.line,
            "processes": r.processes,
            "elapsed": r.elapsed,
            "failed": [case.name for case, rate in cells[name] if rate is None],
            "warnings": [w.replace(r.source, Path(r.source).name) for w in r.warnings],
        }
        for name, r in named.items()
    }
    run = Run(
        study=IMPORTED,
        command=["shimbench", "import", *(Path(file).name for file in files)],
        started=now(),
        commit=None,
        machine=UNKNOWN_MACHINE,
        openssl=configs["run-1"].openssl,
        settings={"sources": sources, "cases": {case.name: case._asdict() for case in cases}},
        configs=configs,
        metrics={case.metric: Metric(UNITS[case.metric], "higher") for case in cases},
        planned_rounds=1,
        finished=True,
    )
    run.add_round(
        Sample(name, case.name, case.metric, [rate])
        for name, each in cells.items()
        for case, rate in each
        if rate
    )
    return run
