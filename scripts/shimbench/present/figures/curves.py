"""A quantity by size: a line for each configuration, in panels that share a scale."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from shimbench.present.figures.rows import noise_band
from shimbench.present.figures.scales import TIMES, Scale
from shimbench.present.figures.style import Theme, look, marks_key
from shimbench.stats import Interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Curve:
    config: str
    label: str
    points: dict[float, Interval]
    noise: dict[float, Interval] = field(default_factory=dict)
    """Stock against stock. That of a panel's first curve is drawn around the origin."""


@dataclass(frozen=True)
class Curves:
    title: str
    panels: dict[str, list[Curve]]
    x_axis: str
    y_axis: str
    scale: Scale = TIMES
    log_x: bool = True
    height: float = 4.4

    @property
    def key(self) -> str:
        curves = [curve for curves in self.panels.values() for curve in curves]
        intervals = any(point.bounds for curve in curves for point in curve.points.values())
        return marks_key("Shading", intervals, any(map(_floor, curves)))

    def draw(self, figure: Figure, theme: Theme) -> None:
        grid = figure.subplots(1, len(self.panels), sharey=True, squeeze=False)[0]
        for axes, (title, curves) in zip(grid, self.panels.items(), strict=True):
            axes.set_title(title)
            self._draw_panel(axes, curves, theme)
        ends = [
            e for cs in self.panels.values() for c in cs for p in c.points.values() for e in p.ends
        ]
        if not (log := self.scale.apply(grid[0], "y", min(ends), max(ends), 7)):
            self.scale.apply(grid[0], "y", 0, max(*ends, self.scale.origin or 0), 7)
            grid[0].set_ylim(bottom=0)
        grid[0].set_ylabel(self.scale.label(self.y_axis, log))
        lines = {str(line.get_label()): line for axes in grid for line in axes.get_lines()}
        shown = {label: line for label, line in lines.items() if label[:1] != "_"}
        figure.legend(shown.values(), shown, loc="outside lower center", ncols=min(len(shown), 4))

    def _draw_panel(self, axes: Axes, curves: list[Curve], theme: Theme) -> None:
        if self.scale.origin:
            axes.axhline(self.scale.origin, color=theme.muted, linewidth=0.9, zorder=1)
        if floor := _floor(curves[0]):
            below, above = zip(*floor.values(), strict=True)
            axes.fill_between([*floor], below, above, color=theme.muted, alpha=0.25, linewidth=0)
        for curve in curves:
            (colour, marker, _), xs, points = (
                look(curve.config),
                [*curve.points],
                curve.points.values(),
            )
            below, above = zip(*(point.ends for point in points), strict=True)
            axes.fill_between(xs, below, above, color=colour, alpha=0.2, linewidth=0)
            values = [point.value for point in points]
            axes.plot(xs, values, color=colour, marker=marker, markersize=5, label=curve.label)
        if self.log_x:
            axes.set_xscale("log", base=2)
            sizes = sorted({x for curve in curves for x in curve.points})
            ticks = sizes[:: math.ceil(len(sizes) * len(self.panels) / 12)]
            axes.set_xticks(ticks, [f"{x:,.0f}" for x in ticks])
        axes.set_xlabel(self.x_axis)
        axes.minorticks_off()
        axes.grid(axis="y")


def _floor(curve: Curve) -> dict[float, tuple[float, float]]:
    return {x: band for x, control in curve.noise.items() if (band := noise_band(control))}
