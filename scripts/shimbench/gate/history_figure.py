"""Ratios by commit and date: a panel for each subject, and a line for each CPU and OpenSSL."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from shimbench.present.figures.style import BLUE, GREEN, ORANGE, PURPLE, SKY, VERMILION, Theme
from shimbench.stats import Interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_TICKS = 9


@dataclass(frozen=True)
class Mark:
    place: int
    """Among the panel's ticks."""
    ratio: Interval
    step: bool


@dataclass(frozen=True)
class Line:
    label: str
    marks: list[Mark]


@dataclass(frozen=True)
class HistoryPanel:
    title: str
    axis: str
    ticks: list[str]
    lines: list[Line]
    failures: list[int]


@dataclass(frozen=True)
class History:
    title: str
    panels: list[HistoryPanel]

    @property
    def key(self) -> str:
        marks = [mark for panel in self.panels for line in panel.lines for mark in line.marks]
        return " ".join(
            ["Bars: intervals of at least 95% confidence."]
            * any(mark.ratio.bounds for mark in marks)
            + ["Rings: steps beyond the noise."] * any(mark.step for mark in marks)
            + ["Dashed: a failure, with no result."] * any(p.failures for p in self.panels)
        )

    @property
    def height(self) -> float:
        return 2.3 * len(self.panels) + 0.25 * (1 + len(self._labels))

    @property
    def _labels(self) -> list[str]:
        return list(dict.fromkeys(line.label for panel in self.panels for line in panel.lines))

    def draw(self, figure: Figure, theme: Theme) -> None:
        styles = zip(itertools.cycle((BLUE, ORANGE, GREEN, PURPLE, SKY)), itertools.cycle("osD^"))
        looks = dict(zip(self._labels, styles, strict=False))
        grid = figure.subplots(len(self.panels), 1, squeeze=False)
        for axes, panel in zip(grid.flat, self.panels, strict=True):
            _draw_panel(axes, panel, looks, theme)
        drawn = {line.get_label(): line for axes in grid.flat for line in axes.get_lines()}
        figure.legend([drawn[label] for label in looks], looks, loc="outside lower center")


def _draw_panel(
    axes: Axes, panel: HistoryPanel, looks: dict[str, tuple[str, str]], theme: Theme
) -> None:
    axes.set_title(panel.title)
    axes.set_ylabel(panel.axis)
    axes.axhline(0, color=theme.muted, linewidth=0.9, zorder=1)
    for place in panel.failures:
        axes.axvline(place, color=VERMILION, linewidth=1, linestyle="--")
    for number, line in enumerate(panel.lines):
        colour, marker = looks[line.label]
        aside = 0.15 * ((number + 0.5) / len(panel.lines) - 0.5)
        xs, ys = (
            [m.place + aside for m in line.marks],
            [100 * (m.ratio.value - 1) for m in line.marks],
        )
        axes.plot(xs, ys, color=colour, marker=marker, markersize=5, linewidth=1, label=line.label)
        for mark, x, y in zip(line.marks, xs, ys, strict=True):
            ends = [100 * (end - 1) for end in mark.ratio.ends]
            axes.plot([x, x], ends, color=colour, linewidth=2.2)
            if mark.step:
                axes.plot(x, y, "o", color=VERMILION, markersize=14, fillstyle="none")
    every = math.ceil(len(panel.ticks) / MAX_TICKS)
    axes.set_xticks(range(0, len(panel.ticks), every), panel.ticks[::every], fontsize=8.5)
    axes.set_xlim(-0.5, len(panel.ticks) - 0.5)
    axes.margins(y=0.15)
    axes.yaxis.set_major_formatter(lambda y, _: f"{y:+g}".replace("-", "−") if y else "0")
    axes.grid(axis="y")
