"""Imported readings as a stored run of one round, and its summary."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from shimbench.data.model import (
    IMPORTED,
    UNKNOWN_MACHINE,
    Build,
    ConfigRecord,
    Key,
    Metric,
    Run,
    Sample,
    main_size,
    now,
)
from shimbench.importer.reading import Reading
from shimbench.present import wording
from shimbench.present.cells import Cell, Number
from shimbench.present.figures import scales
from shimbench.present.figures.rows import Mark, Rows
from shimbench.present.summary import Estimate, Summary, Table
from shimbench.stats import Interval
from shimbench.system.speed_cases import OPERATIONS

RATE, UNIT = "rate", "ops/s"
MAX_DOTS = 42
WIDE_RANGE = 30
MAX_ROWS = 500
"""Laying out a row takes a millisecond, and 16 MiB hold 300,000 of them."""
METHOD = (
    "Read from saved `openssl speed` output; shimbench measured nothing. Each rate is a single "
    "sample, from a machine and a setting that were not checked, so none has an interval and no "
    "two are divided."
)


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
    sources = {
        name: {
            "file": Path(r.source).name,
            "line": r.line,
            "processes": r.processes,
            "elapsed": r.elapsed,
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
        settings={"sources": sources},
        configs=configs,
        metrics={RATE: Metric(UNIT, "higher")},
        planned_rounds=1,
        finished=True,
    )
    run.add_round(
        Sample(name, f"rsa{bits} {operation}", RATE, [rate])
        for name, reading in named.items()
        for bits, rates in reading.rates.items()
        for operation, rate in rates.items()
    )
    return run


def summarise(run: Run) -> Summary:
    sources = run.settings["sources"]
    rows: dict[tuple[int, str], dict[str, float]] = {}
    for key in sorted(run.samples, key=_bits):
        rows.setdefault((_bits(key), key.config), {})[key.case.split()[1]] = run.samples[key][0][0]

    def label(config: str) -> str:
        processes = sources[config]["processes"]
        return run.label(config) + (f", {processes} processes" if processes > 1 else "")

    names = {
        (bits, config): f"RSA-{bits}" + (f": {label(config)}" if len(run.configs) > 1 else "")
        for bits, config in rows
    }
    operations = [op for op in OPERATIONS if any(op in rates for rates in rows.values())]
    cells: list[list[Cell]] = [
        [names[row], *(Number(rates[op], _number) if op in rates else "" for op in operations)]
        for row, rates in list(rows.items())[:MAX_ROWS]
    ]
    warnings = [f"{run.label(c)}: {w}" for c in run.configs for w in sources[c]["warnings"]]
    summary = Summary(
        _headline(run, rows, operations[0]),
        METHOD,
        tables=[
            Table("Single samples", ["", *(f"{op}/s" for op in operations)], cells),
            _sources_table(run),
        ],
        estimates=[
            Estimate(key.config, key.case, RATE, Interval(rounds[0][0], None, 1), UNIT)
            for key, rounds in run.samples.items()
        ],
        warnings=warnings[:MAX_ROWS],
    )
    if max(len(rows), len(warnings)) > MAX_ROWS:
        summary.notes.append(
            f"Tables and warnings stop at {MAX_ROWS} lines each: `shimbench import --json` has all."
        )
    if any(source["processes"] > 1 for source in sources.values()):
        summary.notes.append("The rate of several processes is their total.")
    if len(rows) > MAX_DOTS:
        summary.notes.append(f"The figure shows the first {MAX_DOTS} of {len(rows):,} rows.")
    panels: dict[str, list[Mark]] = {operation: [] for operation in operations}
    for row in list(rows)[:MAX_DOTS]:
        for operation, rate in rows[row].items():
            panels[operation].append(Mark(names[row], Interval(rate, None, 1), row[1]))
    drawn = dict([panel for panel in panels.items() if panel[1]][:2])
    scale = scales.Scale(_number, origin=0, log_from=WIDE_RANGE)
    caption = "Imported single samples without intervals: a gap between two marks may be noise."
    summary.figures[""] = Rows(
        summary.headline, drawn, "Operations a second", False, scale, False, caption
    )
    return summary


def _bits(key: Key) -> int:
    return int(key.case.split()[0].removeprefix("rsa"))


def _number(rate: float) -> str:
    return f"{rate:,.1f}" if rate >= 1 else f"{rate:.2g}"


def _headline(run: Run, rows: dict[tuple[int, str], dict[str, float]], operation: str) -> str:
    sizes = [bits for (bits, _), rates in rows.items() if operation in rates]
    main = main_size(sizes)
    found = {c: r[operation] for (bits, c), r in rows.items() if bits == main and operation in r}
    low, high = _number(min(found.values())), _number(max(found.values()))
    counts = sorted({run.settings["sources"][config]["processes"] for config in found})
    span = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
    total = f" from {span} processes" if counts[-1] > 1 else ""
    if len(found) > 1:
        return (
            f"RSA-{main}: {low} to {high} {operation}/s{total}, in {len(found):,} single samples."
        )
    return f"RSA-{main}: {low} {operation}/s{total}, a single sample."


def _sources_table(run: Run) -> Table:
    rows = [
        [
            run.label(name),
            run.configs[name].openssl.version,
            Number(source["processes"], str),
            "elapsed" if source["elapsed"] else "",
            f"line {source['line']} of {source['file']}",
        ]
        for name, source in list(run.settings["sources"].items())[:MAX_ROWS]
    ]
    return Table("Sources", ["", "version", "processes", "clock", "from"], rows)
