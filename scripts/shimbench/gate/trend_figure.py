"""A history by commit and date: a panel for each subject, and a line for each CPU and OpenSSL."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from shimbench.gate.history import Conditions, Point, Subject
from shimbench.gate.trend import Group
from shimbench.present import wording
from shimbench.present.figures.scales import PERCENT
from shimbench.present.figures.style import VERMILION, Theme, run_look

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

MAX_PANELS, MAX_TICKS, MAX_LINES = 6, 9, 12
MAX_MARKERS = 100
"""In a panel with more places, markers and bars would cover each other."""


@dataclass
class Panel:
    title: str
    axis: str
    ticks: list[str] = field(default_factory=list)
    lines: dict[str, dict[int, Point]] = field(default_factory=dict)
    """By label, and then by place among the ticks."""
    failures: list[int] = field(default_factory=list)

    @property
    def points(self) -> list[Point]:
        return [point for line in self.lines.values() for point in line.values()]


@dataclass(frozen=True)
class History:
    title: str
    panels: list[Panel]
    left_out: int = 0
    """Lines for which there is no room."""

    @property
    def key(self) -> str:
        points = [point for panel in self.panels for point in panel.points]
        return " ".join(
            ["Bars: intervals of at least 95% confidence."] * any(p.ratio.bounds for p in points)
            + ["Rings: steps beyond the noise."] * any(point.step for point in points)
            + ["Dashed: a failure, with no result."] * any(p.failures for p in self.panels)
            + [f"Not drawn: {wording.count(self.left_out, 'older line')}."] * bool(self.left_out)
        )

    @property
    def height(self) -> float:
        return 2.3 * len(self.panels) + 0.25 * (1 + len(self._labels))

    @property
    def _labels(self) -> list[str]:
        return list(dict.fromkeys(label for panel in self.panels for label in panel.lines))

    def draw(self, figure: Figure, theme: Theme) -> None:
        grid, drawn = figure.subplots(len(self.panels), 1, squeeze=False), {}
        for axes, panel in zip(grid.flat, self.panels, strict=True):
            axes.set(title=panel.title, ylabel=panel.axis, xlim=(-0.5, len(panel.ticks) - 0.5))
            axes.axhline(1, color=theme.muted, linewidth=0.9, zorder=1)
            dense = len(panel.ticks) > MAX_MARKERS
            for place in panel.failures:
                reach = 0.08 if dense else 1
                axes.axvline(place, ymax=reach, color=VERMILION, linewidth=1, linestyle="--")
            for number, (label, line) in enumerate(panel.lines.items()):
                colour, marker, _ = run_look(self._labels.index(label), 0)
                xs = [place + 0.15 * ((number + 0.5) / len(panel.lines) - 0.5) for place in line]
                drawn[label] = _line(axes, xs, [*line.values()], colour, marker, dense)
            every = math.ceil(len(panel.ticks) / MAX_TICKS)
            axes.set_xticks(range(0, len(panel.ticks), every), panel.ticks[::every], fontsize=8.5)
            axes.margins(y=0.15)
            low, high = axes.get_ylim()
            PERCENT.apply(axes, "y", low, high, 5)
            axes.grid(axis="y")
        figure.legend(drawn.values(), drawn, loc="outside lower center")


def _line(
    axes: Axes, xs: Sequence[float], points: Sequence[Point], colour: str, marker: str, dense: bool
) -> Line2D:
    ratios = [point.ratio for point in points]
    size, width, bar, ring = (1.5, 0.6, 0.6, 9) if dense else (5, 1, 2.2, 14)
    ys = [ratio.value for ratio in ratios]
    (line,) = axes.plot(xs, ys, color=colour, marker=marker, markersize=size, lw=width)
    if dense:
        lows, highs = zip(*(ratio.ends for ratio in ratios), strict=True)
        axes.vlines(xs, lows, highs, color=colour, linewidth=bar, alpha=0.3, zorder=1)
    for point, ratio, x in zip(points, ratios, xs, strict=True):
        if not dense:
            axes.plot([x, x], ratio.ends, color=colour, linewidth=bar)
        if point.step:
            axes.plot(x, ratio.value, "o", color=VERMILION, markersize=ring, fillstyle="none")
    return line


def of(groups: Sequence[Group]) -> History | None:
    """Its title speaks of the panels that it has."""
    panels = [_panel(group, subject) for group in groups for subject in group.subjects]
    panels = sorted(panels, key=lambda panel: not any(p.step for p in panel.points))[:MAX_PANELS]
    left_out = sum(map(_thin_out, panels))
    steps = sum(bool(point.step) for panel in panels for point in panel.points)
    title = f"{wording.count(steps, 'step') if steps else 'No step'} in speed beyond the noise."
    return History(title, panels, left_out) if panels else None


def _thin_out(panel: Panel) -> int:
    """Keeps the lines that end last, and counts the others."""
    older = sorted(panel.lines, key=lambda label: max(panel.lines[label]))[:-MAX_LINES]
    for label in older:
        del panel.lines[label]
    return len(older)


def _panel(group: Group, subject: Subject) -> Panel:
    """Entries of one commit and day share a place, unless they are of one line."""
    title = f"{group.study}: {subject.case} ({subject.label})"
    panel = Panel(title, f"speed against {group.against} (%)")
    names = _line_names(entry.conditions for entry in group.entries)
    for entry in group.entries:
        point, tick = entry.points.get(subject), f"{entry.commit or '?'}\n{entry.started[:10]}"
        if not point and not entry.failure:
            continue
        line = panel.lines.setdefault(names[entry.conditions], {}) if point else {}
        if panel.ticks[-1:] != [tick] or len(panel.ticks) - 1 in line:
            panel.ticks.append(tick)
        if point:
            line[len(panel.ticks) - 1] = point
        else:
            panel.failures.append(len(panel.ticks) - 1)
    return panel


def _line_names(every: Iterable[Conditions]) -> dict[Conditions, str]:
    alike: dict[str, list[Conditions]] = {}
    for conditions in dict.fromkeys(every):
        alike.setdefault(f"{conditions.cpu}, {conditions.openssl}", []).append(conditions)
    return {
        conditions: name + f", set-up {number}" * (len(own) > 1)
        for name, own in alike.items()
        for number, conditions in enumerate(own, 1)
    }
