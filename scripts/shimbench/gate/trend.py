"""A history as sentences, tables and CSV."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from shimbench.data.config_names import FAST
from shimbench.gate import check_file
from shimbench.gate.history import Entry, Point, Subject
from shimbench.present import cells, wording
from shimbench.present.summary import Table
from shimbench.report.render import csv_

COLUMNS = (
    *("date", "commit", "directory", "study", "cpu", "openssl", "verdict", "failure", "config"),
    *("label", "case", "ratio", "low", "high", "rounds", "step", "step_low", "step_high"),
)
SUBJECTS_SHOWN, MAX_STEPS, MAX_ROWS = 2, 20, 50


class Group(NamedTuple):
    """The entries of one study, and the few subjects that tables and figures have room for."""

    study: str
    entries: list[Entry]
    subjects: list[Subject]

    @property
    def against(self) -> str:
        return "baseline" if self.study == check_file.STUDY else "control"


def groups(entries: Sequence[Entry], shown: int = SUBJECTS_SHOWN) -> list[Group]:
    found = []
    for study in dict.fromkeys(entry.conditions.study for entry in entries):
        own = [entry for entry in entries if entry.conditions.study == study]
        found.append(Group(study, own, _ranked(own)[:shown]))
    return found


def _ranked(entries: Sequence[Entry]) -> list[Subject]:
    """Losses first, then gains, then the cases that the study leads with, in the most runs."""
    counts = Counter(subject for entry in entries for subject in entry.points)
    key_cases = {c for e in entries for c in e.key_cases} or {s.case for s in [*counts][:1]}
    worst = dict.fromkeys(counts, math.inf)
    for entry in entries:
        for subject, point in entry.points.items():
            if point.step:
                worst[subject] = min(worst[subject], point.step.value)
    return sorted(
        counts,
        key=lambda s: (
            worst[s],
            s.case not in key_cases,
            -counts[s],
            s.config != FAST,
        ),
    )


def headline(entries: Sequence[Entry]) -> str:
    stepped = [entry for entry in entries if entry.stepped]
    unjudged = sum(not (entry.points or entry.failure) for entry in entries)
    total = wording.count(len(entries) - unjudged, "stored result")
    failed = sum(bool(entry.failure) for entry in entries)
    found = f"No step beyond the noise in {total}."
    if stepped:
        last = f"{stepped[-1].commit or 'an unknown commit'} on {stepped[-1].started[:10]}"
        found = f"A step beyond the noise in {len(stepped)} of {total}, the latest at {last}."
    told = {
        found: unjudged < len(entries),
        f"{failed} failed, with no result.": failed,
        f"{wording.count(unjudged, 'stored result')} had no ratio to follow.": unjudged,
    }
    return " ".join(sentence for sentence, applies in told.items() if applies)


def remarks(entries: Sequence[Entry]) -> list[str]:
    moved = [(e, s, p.step) for e in reversed(entries) for s, p in e.points.items() if p.step]
    steps = [
        f"Step: {_when(e)}, {e.conditions.study} on {e.conditions.cpu}, {e.openssl}: "
        f"{subject.case} ({subject.label}) {wording.change(step)}"
        for e, subject, step in moved[:MAX_STEPS]
    ]
    failures = [f"{_when(e)}, {e.directory.name}: {e.failure}" for e in entries if e.failure]
    vague = Counter(e.conditions.study for e in entries if e.by_program_alone)
    doubts = [
        f"The {number} runs of {study} name only the program, and are taken for one command: "
        "if they are not, give each command a --label."
        for study, number in vague.items()
        if number > 1
    ]
    steps += _earlier(len(moved), "steps")
    return [*steps, *failures[-MAX_STEPS:], *_earlier(len(failures), "failures"), *doubts]


def _earlier(total: int, what: str) -> list[str]:
    return [f"And {total - MAX_STEPS} earlier {what}: see the CSV."] * (total > MAX_STEPS)


def tables(group: Group) -> list[Table]:
    """One for each CPU."""
    by_cpu: dict[str, list[Entry]] = {}
    for entry in group.entries:
        by_cpu.setdefault(entry.conditions.cpu, []).append(entry)
    columns = ["UTC, commit", "OpenSSL", "", *(f"{s.case}: {s.label}" for s in group.subjects)]
    found = []
    for cpu, entries in by_cpu.items():
        rows = [_row(entry, group.subjects) for entry in _shown(entries)]
        title = f"{group.study} on {cpu}: speed against the {group.against}"
        if len(rows) < len(entries):
            title += f" ({len(rows)} of {len(entries):,}: the CSV has all)"
        found.append(Table(title, columns, rows))
    return found


def _shown(entries: Sequence[Entry]) -> list[Entry]:
    """The latest. Up to half of the room goes to earlier steps and failures."""
    earlier = range(len(entries) - MAX_ROWS // 2)
    ranked = sorted(earlier, key=lambda n: entries[n].stepped or bool(entries[n].failure))
    return [*(entries[n] for n in sorted(ranked[-MAX_ROWS // 2 :])), *entries[len(earlier) :]]


def _row(e: Entry, subjects: Sequence[Subject]) -> list[cells.Cell]:
    result = e.failure.partition(":")[0] or ", ".join(filter(None, [e.verdict, "step" * e.stepped]))
    ratios = [cells.change(e.points[s].ratio) if s in e.points else "" for s in subjects]
    when = f"{e.started[:16].replace('T', ' ')} {e.commit or ''}"
    return [when, e.openssl.removeprefix("OpenSSL "), result, *ratios]


def as_csv(entries: Sequence[Entry]) -> str:
    """A row for each ratio, and one for an entry that has none. What repeats is quoted once."""
    subjects = {subject for e in entries for subject in e.points}
    names = dict(zip(subjects, _lines((s.config, s.label, s.case) for s in subjects), strict=True))
    parts = [csv_.text(COLUMNS, [])]
    for e in entries:
        where = [e.started, e.commit, str(e.directory), *e.conditions[:2], e.openssl]
        (opening,) = _lines([[*where, e.verdict, e.failure]])
        numbers = zip(e.points, _lines(map(_numbers, e.points.values())), strict=True)
        own = "".join(f"{opening},{names[subject]},{line}\n" for subject, line in numbers)
        parts.append(own or opening + "," * (len(COLUMNS) - COLUMNS.index("config")) + "\n")
    return "".join(parts)


def _lines(rows: Iterable[Iterable[object]]) -> list[str]:
    return csv_.text([], rows).split("\n")[1:-1]


def _numbers(point: Point) -> list[object]:
    ratio, step = point.ratio, point.step
    stepped = [step.value, *step.ends] if step else [None] * 3
    return [ratio.value, *(ratio.bounds or (None, None)), ratio.rounds, *stepped]


def _when(entry: Entry) -> str:
    return f"{entry.started[:10]} at {entry.commit or 'an unknown commit'}"
