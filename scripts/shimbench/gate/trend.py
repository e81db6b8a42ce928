"""A history as tables, CSV and a figure."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from shimbench.data.config_names import FAST
from shimbench.gate import check_file
from shimbench.gate.history import Conditions, Entry, Point, Subject
from shimbench.gate.history_figure import History, HistoryPanel, Line, Mark
from shimbench.present import cells, wording
from shimbench.present.summary import Table
from shimbench.report.render import csv_

COLUMNS = (
    *("date", "commit", "directory", "study", "cpu", "openssl", "verdict", "failure", "config"),
    *("label", "case", "ratio", "low", "high", "rounds", "step", "step_low", "step_high"),
)
SUBJECTS_SHOWN, MAX_PANELS, MAX_STEPS = 2, 6, 20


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
        row = [e.started[:16].replace("T", " "), e.commit or "", e.openssl, *ratios, result]
        by_cpu.setdefault(e.conditions.cpu, []).append(row)
    columns = ["UTC", "commit", "", *(f"{s.case}: {s.label}" for s in group.subjects), ""]
    return [
        Table(f"{group.study} on {cpu}: speed against the {group.against}", columns, rows)
        for cpu, rows in by_cpu.items()
    ]


def figure(found: Sequence[Group]) -> History | None:
    """Its title speaks of the panels that it has."""
    panels = [_panel(group, subject) for group in found for subject in group.subjects]
    panels.sort(key=lambda panel: not _steps(panel))
    steps = sum(map(_steps, panels[:MAX_PANELS]))
    title = f"{wording.count(steps, 'step') if steps else 'No step'} in speed beyond the noise."
    return History(title, panels[:MAX_PANELS]) if panels else None


def _steps(panel: HistoryPanel) -> int:
    return sum(mark.step for line in panel.lines for mark in line.marks)


def _panel(group: Group, subject: Subject) -> HistoryPanel:
    """Entries of one commit and day share a place, unless they are of one line."""
    ticks: list[str] = []
    lines: dict[Conditions, list[Mark]] = {}
    failures = []
    for entry in group.entries:
        point, tick = entry.points.get(subject), f"{entry.commit or '?'}\n{entry.started[:10]}"
        if not point and not entry.failure:
            continue
        marks = lines.setdefault(entry.conditions, []) if point else []
        if ticks[-1:] != [tick] or (marks and marks[-1].place == len(ticks) - 1):
            ticks.append(tick)
        if point:
            marks.append(Mark(len(ticks) - 1, point.ratio, bool(point.step)))
        else:
            failures.append(len(ticks) - 1)
    every = list(dict.fromkeys(entry.conditions for entry in group.entries))
    drawn = [Line(_line_name(conditions, every), marks) for conditions, marks in lines.items()]
    title = f"{group.study}: {subject.case} ({subject.label})"
    return HistoryPanel(title, f"speed against {group.against} (%)", ticks, drawn, failures)


def _line_name(conditions: Conditions, among: Sequence[Conditions]) -> str:
    alike = [c for c in among if c._replace(details="") == conditions._replace(details="")]
    setting = f", set-up {alike.index(conditions) + 1}" * (len(alike) > 1)
    return f"{conditions.cpu}, {conditions.openssl}{setting}"


def as_csv(entries: Sequence[Entry]) -> str:
    """A row for each ratio, and one for an entry that has none."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for e in entries:
        where = [e.started, e.commit, str(e.directory), *e.conditions[:2], e.openssl]
        rows = [[s.config, s.label, s.case, *_numbers(point)] for s, point in e.points.items()]
        for row in rows or [[None] * (len(COLUMNS) - COLUMNS.index("config"))]:
            writer.writerow(map(csv_.cell, [*where, e.verdict, e.failure, *row]))
    return text.getvalue()


def _numbers(point: Point) -> list[object]:
    ratio, step = point.ratio, point.step
    stepped = [step.value, *step.ends] if step else [None] * 3
    return [ratio.value, *(ratio.bounds or (None, None)), ratio.rounds, *stepped]


def _when(entry: Entry) -> str:
    return f"{entry.started[:10]} at {entry.commit or 'an unknown commit'}"
