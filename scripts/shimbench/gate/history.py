"""Stored runs and checks in order of date, and the steps among them."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from shimbench import stats
from shimbench.data import store
from shimbench.data.model import Run
from shimbench.errors import InputError
from shimbench.gate import builds, check_file, ratios
from shimbench.gate.rule import Comparison, Rule
from shimbench.measure import naming
from shimbench.stats import Interval


class Subject(NamedTuple):
    config: str
    case: str
    label: str


class Conditions(NamedTuple):
    """Only entries that agree in all of these are ever joined."""

    study: str
    """With the command's title, where a user's was timed."""
    cpu: str
    openssl: str
    """Without its patch level, so that an update shows as a step."""
    details: str
    """The CPU's numbers and features, what hides them, and the shim's reach."""


@dataclass
class Point:
    ratio: Interval
    """A run's speed against its own stock, or a check's against its baseline."""
    step: Interval | None = None
    """The change, if it is beyond the noise."""


@dataclass
class Entry:
    directory: Path
    started: str
    commit: str | None
    openssl: str
    conditions: Conditions
    verdict: str = ""
    """Of a check."""
    failure: str = ""
    points: dict[Subject, Point] = field(default_factory=dict)
    key_cases: Sequence[str] = ()
    by_program_alone: bool = False


def load(places: Iterable[Path], threshold: float) -> list[Entry]:
    """All that is stored in or below these directories, oldest first, with its steps marked."""
    found: dict[Path, Path] = {}
    for place in places:
        files = [f for name in (store.RUN_FILE, check_file.FILE) for f in place.rglob(name)]
        if not files:
            raise InputError(f"{place}: no run or check is stored there: name their directory")
        found |= {file.parent.resolve(): file.parent for file in files}
    entries = sorted(map(_entry, found.values()), key=lambda e: (e.started, e.directory))
    _mark_steps(entries, threshold)
    return entries


def _entry(directory: Path) -> Entry:
    run, check = check_file.load_with_run(directory)
    if not check:
        assert run
        entry = Entry(directory, run.started, run.commit, run.openssl.version, _conditions(run))
        if not run.rounds:
            return dataclasses.replace(entry, failure="no round was finished")
        summary = builds.report(directory, run).summary
        for key, each in ratios.against_stock(run, summary).items():
            entry.points[Subject(key.config, each.case, each.label)] = Point(
                stats.from_logs(each.logs)
            )
        entry.key_cases, entry.by_program_alone = summary.key_cases, naming.by_program_alone(run)
        return entry

    outcome, origin = check
    conditions = _conditions(check.as_run())  # each check has a baseline of its own
    entry = Entry(
        directory, origin.started, origin.commit, origin.openssl, conditions, outcome.verdict
    )
    if outcome.failure:
        when = "while" if run and run.rounds else "before"
        entry.failure = f"failed {when} measuring: {outcome.failure}"
    for finding in outcome.findings:
        comparison, ratio, *_ = finding
        subject = Subject(comparison.config, comparison.case, comparison.label)
        entry.points[subject] = Point(ratio, ratio if finding.moved else None)
    return entry


def _conditions(run: Run) -> Conditions:
    title, hidden = run.settings.get("title"), run.environment.get("OPENSSL_ia32cap")
    series = ".".join(run.openssl.version.split(".")[:2])
    cpu = run.machine
    details = [cpu.cpu, *sorted(cpu.features), hidden, run.reach, run.settings.get("schedule")]
    return Conditions(run.study + f" {title}" * bool(title), cpu.name, series, repr(details))


def _mark_steps(entries: Sequence[Entry], threshold: float) -> None:
    """Sets each run against the one before it in its line, by the gate's own rule both ways."""
    lines: dict[tuple[Conditions, Subject], list[Point]] = {}
    for entry in entries:
        for subject, point in entry.points.items() if not entry.verdict else ():
            lines.setdefault((entry.conditions, subject), []).append(point)
    pairs = [pair for line in lines.values() for pair in itertools.pairwise(line)]
    changes = [Comparison("", "", "", now.ratio.logs, then.ratio.logs) for then, now in pairs]
    for (_, now), finding in zip(pairs, Rule(threshold, ()).judge(changes), strict=True):
        now.step = finding.ratio if finding.moved else None
