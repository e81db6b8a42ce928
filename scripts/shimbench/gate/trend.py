"""A history as sentences, tables and CSV."""

from collections import Counter
from collections.abc import Sequence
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
SUBJECTS_SHOWN, MAX_STEPS = 2, 20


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
    points = [(subject, point) for entry in entries for subject, point in entry.points.items()]
    counts, key_cases = Counter(s for s, _ in points), {c for e in entries for c in e.key_cases}
    steps = {s: [p.step.value for t, p in points if t == s and p.step] for s in counts}
    first_case = points[0][0].case if points else ""
    return sorted(
        counts,
        key=lambda s: (
            min(steps[s], default=float("inf")),
            s.case not in (key_cases or {first_case}),
            -counts[s],
            s.config != FAST,
        ),
    )


def headline(entries: Sequence[Entry]) -> str:
    stepped = [entry for entry in entries if any(point.step for point in entry.points.values())]
    total = wording.count(len(entries), "stored result")
    failed = sum(bool(entry.failure) for entry in entries)
    found = f"No step beyond the noise in {total}."
    if stepped:
        last = f"{stepped[-1].commit or 'an unknown commit'} on {stepped[-1].started[:10]}"
        found = f"A step beyond the noise in {len(stepped)} of {total}, the latest at {last}."
    return found + f" {failed} failed, with no result." * bool(failed)


def remarks(entries: Sequence[Entry]) -> list[str]:
    steps = [
        f"Step: {_when(e)}, {e.conditions.study} on {e.conditions.cpu}, {e.openssl}: "
        f"{subject.case} ({subject.label}) {wording.change(point.step)}"
        for e in reversed(entries)
        for subject, point in e.points.items()
        if point.step
    ]
    more = [f"And {len(steps) - MAX_STEPS} earlier steps: see the CSV."] * (len(steps) > MAX_STEPS)
    failures = [f"{_when(e)}, {e.directory.name}: {e.failure}" for e in entries if e.failure]
    vague = Counter(e.conditions.study for e in entries if e.by_program_alone)
    doubts = [
        f"The {number} runs of {study} name only the program, and are taken for one command: "
        "if they are not, give each command a --label."
        for study, number in vague.items()
        if number > 1
    ]
    return [*steps[:MAX_STEPS], *more, *failures, *doubts]


def tables(group: Group) -> list[Table]:
    """One for each CPU."""
    by_cpu: dict[str, list[list[cells.Cell]]] = {}
    for e in group.entries:
        stepped = any(point.step for point in e.points.values())
        result = e.failure.partition(":")[0] or ", ".join(
            filter(None, [e.verdict, "step" * stepped])
        )
        ratios = [cells.change(e.points[s].ratio) if s in e.points else "" for s in group.subjects]
        when = f"{e.started[:16].replace('T', ' ')} {e.commit or ''}"
        row = [when, e.openssl.removeprefix("OpenSSL "), result, *ratios]
        by_cpu.setdefault(e.conditions.cpu, []).append(row)
    columns = ["UTC, commit", "OpenSSL", "", *(f"{s.case}: {s.label}" for s in group.subjects)]
    return [
        Table(f"{group.study} on {cpu}: speed against the {group.against}", columns, rows)
        for cpu, rows in by_cpu.items()
    ]


def as_csv(entries: Sequence[Entry]) -> str:
    """A row for each ratio, and one for an entry that has none."""
    rows = []
    for e in entries:
        where = [e.started, e.commit, str(e.directory), *e.conditions[:2], e.openssl]
        own = [[s.config, s.label, s.case, *_numbers(point)] for s, point in e.points.items()]
        empty: list[object] = [None] * (len(COLUMNS) - COLUMNS.index("config"))
        rows += [[*where, e.verdict, e.failure, *row] for row in own or [empty]]
    return csv_.text(COLUMNS, rows)


def _numbers(point: Point) -> list[object]:
    ratio, step = point.ratio, point.step
    stepped = [step.value, *step.ends] if step else [None] * 3
    return [ratio.value, *(ratio.bounds or (None, None)), ratio.rounds, *stepped]


def _when(entry: Entry) -> str:
    return f"{entry.started[:10]} at {entry.commit or 'an unknown commit'}"
