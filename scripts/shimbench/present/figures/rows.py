"""Estimates in rows, as bars from an origin or as dots, in one panel or several."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from shimbench.present.figures import scales
from shimbench.present.figures.scales import Scale
from shimbench.present.figures.style import VERMILION, Look, Theme, look, marks_key
from shimbench.stats import Interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LETTER = 0.075
"""Its width in inches, roughly."""
LABEL_WIDTH = 48
GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Mark:
    row: str
    value: Interval
    look: str | Look
    """A configuration's name stands for its look."""
    band: tuple[float, float] | None = None
    """Drawn in grey behind it: see `noise_band`."""
    series: str = ""
    """Its entry in the legend. A row has a line for each series."""
    text: str | None = None
    """Instead of its value."""
    part: float | None = None
    """Where a bar turns pale, or a dot's hollow partner."""
    others: Sequence[float] = ()
    """Drawn as small dots."""
    limit: float | None = None
    """All below it is shaded red."""
    heading: str = ""
    """Over its row and the following ones that have the same."""

    @property
    def extent(self) -> list[float]:
        points = [*self.value.ends, *(self.band or ()), *self.others, self.part, self.limit]
        return [point for point in points if point is not None]


def noise_band(control: Interval | None) -> tuple[float, float] | None:
    """A ratio's noise floor: the control's further end, as a factor either way."""
    factor = control and control.bounds and max(control.bounds[1], 1 / control.bounds[0])
    return (1 / factor, factor) if factor else None


@dataclass(frozen=True)
class Rows:
    title: str
    panels: dict[str, list[Mark]]
    """By title. They share their rows."""
    axis: str
    bars: bool = False
    scale: Scale | None = None
    """By default, what suits the marks as ratios."""
    shared: bool = True
    """Whether the panels share one range."""
    caption: str = ""
    """Instead of the usual key."""

    @property
    def marks(self) -> list[Mark]:
        return [mark for marks in self.panels.values() for mark in marks]

    @property
    def key(self) -> str:
        sure = {mark.value.bounds is not None for mark in self.marks}
        usual = marks_key("Lines", True in sure, any(mark.band for mark in self.marks))
        return self.caption or usual + " Without a line: too few rounds." * (len(sure) > 1)

    @property
    def height(self) -> float:
        legend = 0.22 * math.ceil(len(self._legend) / self._legend_columns)
        return 0.5 + legend + self._grid[0] * (0.6 + 0.2 * max(self._layout()[2], 3))

    @property
    def _grid(self) -> tuple[int, int]:
        lines = math.ceil(len(self.panels) / 3)
        return lines, math.ceil(len(self.panels) / lines)

    @property
    def _legend(self) -> dict[str, Look]:
        return {mark.series: look(mark.look) for mark in self.marks if mark.series}

    @property
    def _legend_columns(self) -> int:
        return max(1, 125 // (8 + max(map(len, self._legend), default=0)))

    def _layout(
        self,
    ) -> tuple[dict[tuple[str, str, str], float], list[tuple[float, str, str]], float]:
        """Each mark's place, each label's place, text and weight, and their height in lines."""
        rows: dict[tuple[str, str], set[str]] = {}
        for mark in self.marks:
            rows.setdefault((mark.heading, mark.row), set()).add(mark.series)
        order, gap = ["", *self._legend], 0.7 if len(rows) < 16 else 0.3
        places: dict[tuple[str, str, str], float] = {}
        labels, y, above = [], 0.0, ""
        for (heading, row), series in rows.items():
            if heading != above:
                labels.append((y + 0.3, above := heading, "bold"))
                y += 1.3
            label = textwrap.fill(row, LABEL_WIDTH, max_lines=2, placeholder="…")
            labels.append((y + (len(series) - 1) / 2, label, "normal"))
            places |= {
                (heading, row, s): y + n for n, s in enumerate(sorted(series, key=order.index))
            }
            y += len(series) + gap * (not heading)
        return places, labels, y

    def draw(self, figure: Figure, theme: Theme) -> None:
        from matplotlib.patches import Patch

        scale = self.scale or scales.of_ratios(mark.value for mark in self.marks)
        places, labels, bottom = self._layout()
        texts = {id(m): scale.text(m.value.value) if m.text is None else m.text for m in self.marks}
        widest = max(len(line) for _, label, _ in labels for line in label.split("\n"))
        inches = (9.5 - LETTER * widest) / self._grid[1] - 0.2
        room = min(0.5, (LETTER * max(map(len, texts.values())) + 0.15) / inches)
        longest = max(len(scale.tick(round(x))) for mark in self.marks for x in mark.extent)
        ticks = max(2, round(inches * (1 - room) / (LETTER * max(longest, 6) + 0.2)))
        grid, logs = figure.subplots(*self._grid, sharey=True, squeeze=False), set()
        for axes, (title, marks) in zip(grid.flat, self.panels.items(), strict=False):
            axes.set_title(title)
            extent = [x for mark in (self.marks if self.shared else marks) for x in mark.extent]
            zero_has_no_place = scale.origin == 0 and scale.is_log(min(extent), max(extent))
            if scale.origin is not None and not zero_has_no_place:
                extent.append(scale.origin)
                axes.axvline(scale.origin, color=theme.muted, linewidth=0.9, zorder=1)
            logs.add(scale.apply(axes, "x", min(extent), max(extent), ticks))
            forward = axes.xaxis.get_transform()
            low, high = forward.transform([min(extent), max(extent)])
            span = (high - low or 0.01) / (0.96 - room)
            axes.set_xlim(*forward.inverted().transform([low - 0.04 * span, high + room * span]))
            axes.grid(axis="x")
            for mark in marks:
                y = places[mark.heading, mark.row, mark.series]
                self._draw_mark(axes, mark, y, scale.origin or 0, texts[id(mark)], theme)
        for axes in grid.flat[len(self.panels) :]:
            axes.remove()
        for first in grid[:, 0]:
            first.set_yticks([y for y, _, _ in labels], [text for _, text, _ in labels])
            for drawn, (_, _, weight) in zip(first.get_yticklabels(), labels, strict=True):
                drawn.set_fontweight(weight)
        grid[0, 0].set_ylim(bottom - 0.6, -0.85)
        # The axis's label is a legend's title, because the layout makes room for those.
        legend = figure.legend(
            [Patch(fc=s.colour, hatch=s.hatch, ec=theme.background) for s in self._legend.values()],
            self._legend,
            title=scale.label(self.axis, True in logs),
            loc="outside lower center",
            ncols=self._legend_columns,
            borderpad=0,
        )
        legend.get_title().set_color(theme.muted)

    def _draw_mark(
        self, axes: Axes, mark: Mark, y: float, origin: float, text: str, theme: Theme
    ) -> None:
        from matplotlib.patheffects import withStroke

        (colour, marker, hatch), value, part = look(mark.look), mark.value.value, mark.part
        if mark.band:
            axes.fill_betweenx([y - 0.5, y + 0.5], *mark.band, color=theme.band, lw=0, zorder=0)
        if mark.limit:
            edges = [y - 0.6, y + 0.6]
            axes.fill_betweenx(
                edges, axes.get_xlim()[0], mark.limit, color=VERMILION, alpha=0.13, lw=0
            )
            axes.plot([mark.limit] * 2, edges, color=VERMILION, linewidth=1.2)
        spread = [y + 0.7 * (n * GOLDEN % 1 - 0.5) for n in range(len(mark.others))]
        axes.plot(mark.others, spread, "o", color=colour, markersize=3, alpha=0.4, mew=0)
        if self.bars:
            solid = value if part is None else part
            axes.barh(
                y, solid - origin, 0.8, origin, fc=colour, hatch=hatch, ec=theme.background, lw=0
            )
            axes.barh(y, value - solid, 0.8, solid, color=colour, alpha=0.4, linewidth=0)
        else:
            if part is not None:
                axes.plot([part, value], [y, y], color=colour, linewidth=1.2)
                axes.plot(part, y, "o", color=colour, mfc=theme.background, markersize=8)
            if part != value:
                axes.plot(value, y, marker if part is None else "o", color=colour, markersize=6.5)
        line = theme.text if self.bars or mark.others else colour
        axes.plot(mark.value.ends, [y, y], color=line, linewidth=1.2 if line == theme.text else 2.2)
        end = max(mark.value.ends[1], part or -math.inf, *mark.others, *[origin] * self.bars)
        gap = (4 if self.bars else 7, -0.5)
        label = axes.annotate(text, (end, y), gap, textcoords="offset points", va="center", size=9)
        if not self.bars:  # it may cross the origin's line
            label.set_path_effects([withStroke(linewidth=3, foreground=theme.background)])
