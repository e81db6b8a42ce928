"""Frames a chart with its title and footer. The same run always gives the same bytes."""

import dataclasses
import io
import re
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from shimbench import wording
from shimbench.figures.shapes import Chart
from shimbench.figures.style import THEMES
from shimbench.reports import Report

WIDTH = 10.0
MARGIN = 0.2
TITLE_LINE = 0.27
DPI = 150
# Left to itself, matplotlib stamps each file with the date and its own version.
METADATA = {"png": {"Software": None}, "svg": {"Date": None, "Creator": None}}


def save(report: Report, directory: Path, name: str, themes: Sequence[str]) -> list[Path]:
    """Writes NAME[-SUFFIX][-dark].png and .svg for each figure of the report."""
    directory.mkdir(parents=True, exist_ok=True)
    written = []
    for suffix, chart in report.summary.figures.items():
        for theme in themes:
            for kind, content in images(chart, report.context, theme).items():
                written.append(directory / f"{stem(name, suffix, theme)}.{kind}")
                written[-1].write_bytes(content)
    return written


def stem(name: str, suffix: str, theme: str) -> str:
    return "-".join(filter(None, [name, suffix, "" if theme == "light" else theme]))


def images(
    chart: Chart, context: Sequence[str], theme_name: str, kinds: Sequence[str] = ("png", "svg")
) -> dict[str, bytes]:
    import matplotlib.style
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    theme = THEMES[theme_name]
    chart, context = _printable(chart), _printable(list(context))
    title = _title_lines(chart.title)
    footer = textwrap.wrap(" · ".join(context), 135)
    head, foot = MARGIN + TITLE_LINE * len(title) + 0.35, MARGIN + 0.16 * len(footer)
    height = head + chart.height + foot
    left = MARGIN / WIDTH

    with matplotlib.style.context(["default", theme.settings()]), warnings.catch_warnings():
        # The one bundled font draws a box for a character that it lacks. The tables have it.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = Figure(figsize=(WIDTH, height), dpi=DPI)
        for number, line in enumerate(title, 1):
            y = 1 - (MARGIN + TITLE_LINE * (number - 0.3)) / height
            figure.text(left, y, line, fontsize=13, fontweight="bold")
        figure.text(left, 1 - (head - 0.17) / height, chart.key, fontsize=9.5, color=theme.muted)
        figure.text(left, 0.15 / height, "\n".join(footer), fontsize=8.5, color=theme.muted)
        chart.draw(figure, theme)

        body = (left, foot / height, 1 - 2 * left, chart.height / height)
        ConstrainedLayoutEngine(rect=body, wspace=0.05, hspace=0.06).execute(figure)
        for legend in figure.legends:  # the layout leaves room in the body, but anchors outside it
            legend.set_bbox_to_anchor(body)
        for axes in figure.axes:  # the solver's last bits vary, and SVG names clips by them
            x, y, w, h = (round(side, 5) for side in axes.get_position().bounds)
            axes.set_position((x, y, w, h))

        drawn = {}
        for kind in kinds:
            buffer = io.BytesIO()
            figure.savefig(buffer, format=kind, dpi=DPI, metadata=METADATA[kind])
            drawn[kind] = buffer.getvalue()
        return drawn


def _printable(value: Any) -> Any:
    """A copy with all its text fit for XML. A study's own line breaks stay."""
    if isinstance(value, str):
        return "\n".join(map(wording.printable, value.split("\n")))
    if isinstance(value, list):
        return [_printable(item) for item in value]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = [field.name for field in dataclasses.fields(value)]
        return dataclasses.replace(value, **{n: _printable(getattr(value, n)) for n in names})
    return value


def _title_lines(title: str) -> list[str]:
    """Each sentence starts a line."""
    return [
        line for part in re.split(r"(?<=\.) (?=[A-Z])", title) for line in textwrap.wrap(part, 88)
    ]
