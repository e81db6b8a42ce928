"""Stored runs and checks in order of date, and the steps among them."""

import contextlib
import dataclasses
import functools
import itertools
import math
import os
from array import array
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from shimbench import stats
from shimbench.data import store
from shimbench.data.model import Run
from shimbench.errors import InputError
from shimbench.gate import check_file, commits, layouts
from shimbench.gate.rule import Comparison, Rule
from shimbench.measure import naming
from shimbench.stats import Interval
from shimbench.system import children

Warn = Callable[[str], None]
MAX_WORKERS, LEAST_SHARE = 3, 100
MAX_LOG = 300
"""The step between two such ratios is still a float."""


class Subject(NamedTuple):
    config: str
    case: str
    label: str


_subject = functools.cache(Subject)
"""One copy for all the runs that have it."""


class Conditions(NamedTuple):
    """Only entries that agree in all of these are ever joined."""

    study: str
    """With the command's title, where a user's was timed."""
    cpu: str
    openssl: str
    """Without its patch level, so that an update shows as a step."""
    details: str
    """The CPU's numbers and features, what hides them, and the shim's reach."""


@dataclass(slots=True)
class Point:
    source: Interval | Sequence[float]
    """A check's ratio, or a run's logarithms: few of those are ever shown as an interval."""
    step: Interval | None = None
    """The change, if it is beyond the noise."""

    @property
    def ratio(self) -> Interval:
        """A run's speed against its own stock, or a check's against its baseline."""
        return self.source if isinstance(self.source, Interval) else stats.from_logs(self.source)

    def __reduce__(self) -> tuple[object, ...]:
        """Several times as fast as the default for slots."""
        return Point, (self.source, self.step)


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

    @property
    def stepped(self) -> bool:
        return any(point.step for point in self.points.values())


def load(places: Iterable[Path], threshold: float, warn: Warn = lambda text: None) -> list[Entry]:
    """All that is usable in or below these directories, oldest first, with its steps marked."""
    found = {path.resolve(): path for place in places for path in _directories(place, warn)}
    entries = []
    for usable, complaints in _in_parts([*found.values()]):
        entries += usable
        for complaint in complaints:
            warn(complaint)
    if not entries:
        raise InputError("no stored run or check is usable: mend those above, or name others")
    entries.sort(key=lambda e: (e.started, e.directory))
    _mark_steps(entries, threshold)
    return entries


def _in_parts(directories: Sequence[Path]) -> list[tuple[list[Entry], list[str]]]:
    """A long history is read on several CPUs."""
    workers = min(MAX_WORKERS, len(os.sched_getaffinity(0)), len(directories) // LEAST_SHARE)
    if workers > 1:
        share = math.ceil(len(directories) / workers)
        parts = [directories[n : n + share] for n in range(0, len(directories), share)]
        with (
            contextlib.suppress(OSError, NotImplementedError),  # as without /dev/shm
            ProcessPoolExecutor(workers, get_context("fork"), children.dying_with_us()) as pool,
        ):
            return list(pool.map(_read, parts))
    return [_read(directories)]


def _read(directories: Sequence[Path]) -> tuple[list[Entry], list[str]]:
    entries, reader = [], layouts.Reader()
    complaints: list[str] = []
    for directory in directories:
        try:
            entries.append(_entry(directory, reader, complaints.append))
        except (InputError, OSError) as error:
            complaints.append(f"left out {_named(error, directory)}")
    return entries, complaints


def _directories(place: Path, warn: Warn) -> list[Path]:
    def unreadable(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            warn(f"left out {error.filename}: {error.strerror}")

    names = {store.RUN_FILE, check_file.FILE}
    found = [Path(top) for top, _, files in os.walk(place, onerror=unreadable) if names & {*files}]
    if not found:
        raise InputError(f"{place}: no run or check is stored there: name their directory")
    return sorted(found)


def _named(error: InputError | OSError, directory: Path) -> str:
    """A study's complaints name only the directory."""
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}"
    cause = str(error).removeprefix(f"{directory}: ")
    return cause if cause == str(error) else f"{directory / store.RUN_FILE}: {cause}"


def _entry(directory: Path, reader: layouts.Reader, warn: Warn) -> Entry:
    run = None
    try:
        if os.path.lexists(directory / store.RUN_FILE):
            run = store.load(directory)
    except InputError as error:
        if not (directory / check_file.FILE).is_file():
            raise
        warn(f"left out {error}")  # the verdict beside it stands alone
    if check := check_file.load(directory, run):
        return _of_check(directory, check, run)
    if not run:
        raise InputError(f"{directory / check_file.FILE}: not a readable file")
    return _of_run(directory, run, reader)


def _of_run(directory: Path, run: Run, reader: layouts.Reader) -> Entry:
    entry = Entry(directory, run.started, commits.of(run), run.openssl.version, _conditions(run))
    if not run.rounds:
        return dataclasses.replace(entry, failure="no round was finished")
    try:
        series, entry.key_cases = reader.read(directory, run)
        if any(max(each.logs) > MAX_LOG or min(each.logs) < -MAX_LOG for each in series.values()):
            raise OverflowError
    except ArithmeticError:
        raise InputError(f"{directory}: damaged: it has impossible values") from None
    for key, each in series.items():
        entry.points[_subject(key.config, each.case, each.label)] = Point(array("d", each.logs))
    entry.by_program_alone = naming.by_program_alone(run)
    return entry


def _of_check(directory: Path, check: check_file.Record, run: Run | None) -> Entry:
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
    lines: dict[Conditions, dict[Subject, list[tuple[Point, Sequence[float]]]]] = {}
    for entry in entries:
        own = lines.setdefault(entry.conditions, {})
        for subject, point in entry.points.items():
            if not isinstance(point.source, Interval):
                own.setdefault(subject, []).append((point, point.source))
    every = [line for own in lines.values() for line in own.values()]
    rule = Rule(threshold, ())
    confidence = rule.confidence(sum(len(line) - 1 for line in every))
    least = -math.log1p(-threshold / 100)
    for line in every:
        means = [math.fsum(logs) / len(logs) for _, logs in line]
        for n, ((_, then), (point, now)) in enumerate(itertools.pairwise(line)):
            if abs(means[n + 1] - means[n]) >= least:  # or no interval around it is beyond that
                finding = rule.finding(Comparison("", "", "", now, then), confidence)
                point.step = finding.ratio if finding.moved else None
