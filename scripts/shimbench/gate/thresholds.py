"""A check's figure: each comparison's interval beside the loss at which it would fail."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from shimbench.gate.rule import Finding
from shimbench.present import wording
from shimbench.present.figures.shapes import label_below
from shimbench.present.figures.style import BLUE, ORANGE, VERMILION, Theme

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_ROWS = 24
LINEAR_UP_TO = 25
"""Percent. Beyond it the scale is logarithmic, so that a large gain leaves the thresholds apart."""
TICKS = (-75, -50, -20, -10, 0, 10, 20, 50, 100, 200, 500, 1000)
LOOKS = {"pass": (BLUE, "o"), "inconclusive": (ORANGE, "D"), "fail": (VERMILION, "X")}


@dataclass(frozen=True)
class Thresholds:
    title: str
    findings: list[Finding]
    axis: str

    @property
    def key(self) -> str:
        lines = "Lines: intervals that hold together with 95% confidence. "
        cut = f" The worst {MAX_ROWS} of {len(self.findings)}."
        return (
            lines * any(finding.ratio.bounds for finding in self.findings)
            + "Shaded: beyond the threshold."
            + cut * (len(self.findings) > MAX_ROWS)
        )

    @property
    def height(self) -> float:
        return 1 + 0.3 * len(self._shown)

    @property
    def _shown(self) -> list[Finding]:
        if len(self.findings) <= MAX_ROWS:
            return self.findings
        order = list(reversed(LOOKS))
        ranked = sorted(self.findings, key=lambda f: (order.index(f.verdict), f.ratio.value))
        return ranked[:MAX_ROWS]

    def draw(self, figure: Figure, theme: Theme) -> None:
        axes, shown = figure.subplots(), self._shown
        ends = [[100 * (end - 1) for end in finding.ratio.ends] for finding in shown]
        left = 1.15 * min(-1, *(low for low, _ in ends), *(-f.threshold for f in shown))
        right = 1.15 * max(1, *(high for _, high in ends))
        for y, (finding, interval) in enumerate(zip(shown, ends, strict=True)):
            colour, marker = LOOKS[finding.verdict]
            limit, band = -finding.threshold, [y - 0.5, y + 0.5]
            axes.fill_betweenx(band, left, limit, color=VERMILION, alpha=0.13, linewidth=0)
            axes.plot([limit, limit], band, color=VERMILION, linewidth=1.2)
            axes.plot(interval, [y, y], color=colour, linewidth=2.2, solid_capstyle="round")
            axes.plot(100 * (finding.ratio.value - 1), y, marker, color=colour, markersize=7)
        axes.axvline(0, color=theme.muted, linewidth=0.9, zorder=1)
        if max(-left, right) > 2 * LINEAR_UP_TO:
            axes.set_xscale("symlog", linthresh=LINEAR_UP_TO)
            axes.set_xticks(TICKS)
            axes.minorticks_off()
        axes.set_xlim(left, right)
        axes.xaxis.set_major_formatter(lambda x, _: f"{x:+g}".replace("-", "−") if x else "0")
        axes.set_yticks(range(len(shown)), [finding.comparison.name for finding in shown])
        axes.set_ylim(len(shown) - 0.5, -0.5)
        verdicts = axes.secondary_yaxis("right")
        words = [f"{wording.percent(f.ratio.value)} {f.verdict}" for f in shown]
        verdicts.set_ticks(range(len(shown)), words)
        verdicts.tick_params(length=0)
        verdicts.spines["right"].set_visible(False)
        axes.grid(axis="x")
        scale = f"; logarithmic beyond {LINEAR_UP_TO}%" * (axes.get_xscale() == "symlog")
        label_below(figure, self.axis + scale, theme)
