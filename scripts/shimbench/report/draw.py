"""Frames a chart with its title and footer. The same run always gives the same bytes."""

import dataclasses
import io
import math
import re
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from shimbench.data import store
from shimbench.errors import InputError
from shimbench.present import wording
from shimbench.present.figures.style import THEMES, Chart
from shimbench.report.reports import Report

WIDTH = 10.0
MARGIN = 0.2
TITLE_LINE, TITLE_POINTS, TITLE_LETTERS = 0.27, 13, 84
KINDS = ("png", "svg")
DPI, MIN_DPI = 150, 50
# Left to itself, matplotlib stamps each file with the date and its own version.
METADATA = {"png": {"Software": None}, "svg": {"Date": None, "Creator": None}}


class Frame(NamedTuple):
    chart: Chart
    context: Sequence[str]
    """The footer's parts."""
    title: str | None = None
    """Instead of the chart's own."""
    size: tuple[int, int] | None = None
    """In pixels."""

    def images(self, theme: str = "light", kinds: Sequence[str] = KINDS) -> dict[str, bytes]:
        return images(self.chart, self.context, theme, kinds, self.title, self.size)


def save(report: Report, directory: Path, name: str, themes: Sequence[str]) -> list[Path]:
    """Writes NAME[-SUFFIX][-dark].png and .svg for each figure of the report."""
    return [
        path
        for suffix, chart in report.summary.figures.items()
        for theme in themes
        for path in write(Frame(chart, report.context), directory / stem(name, suffix), theme)
    ]


def stem(name: str, suffix: str) -> str:
    return f"{name}-{suffix}" if suffix else name


def write(frame: Frame, stem: Path, theme: str = "light") -> list[Path]:
    stem.parent.mkdir(parents=True, exist_ok=True)
    written = []
    for kind, content in frame.images(theme).items():
        written.append(Path(f"{stem}{'' if theme == 'light' else f'-{theme}'}.{kind}"))
        store.write_atomically(written[-1], content)
    return written


def images(
    chart: Chart,
    context: Sequence[str],
    theme_name: str,
    kinds: Sequence[str] = KINDS,
    title: str | None = None,
    size: tuple[int, int] | None = None,
) -> dict[str, bytes]:
    import matplotlib.style
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    theme = THEMES[theme_name]
    chart = _printable(chart)
    heading, points = title_lines(_printable(title or chart.title))
    key = textwrap.wrap(chart.key, 135)
    parts = _printable(" · ".join(context)).split("\n")
    footer = [line for part in parts for line in textwrap.wrap(part, 150)]
    head = MARGIN + TITLE_LINE * len(heading) + 0.18 + 0.17 * len(key)
    foot = MARGIN + 0.15 * len(footer)
    width, height, dpi = _page(head + foot, chart.height, size)
    left = MARGIN / width

    with matplotlib.style.context(["default", theme.settings()]), warnings.catch_warnings():
        # The one bundled font draws a box for a character that it lacks. The tables have it.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = Figure(figsize=(width, height), dpi=dpi)
        lines = [
            figure.text(
                left,
                1 - (MARGIN + TITLE_LINE * (n + 0.7)) / height,
                line,
                size=points,
                weight="bold",
            )
            for n, line in enumerate(heading)
        ]
        widest = max((line.get_window_extent().width for line in lines), default=0) / dpi
        for line in lines if widest > width - 2 * MARGIN else ():  # as one in capitals may be
            line.set_fontsize(points * (width - 2 * MARGIN) / widest)
        figure.text(
            left, 1 - (head - 0.17) / height, "\n".join(key), fontsize=9.5, color=theme.muted
        )
        figure.text(left, 0.15 / height, "\n".join(footer), fontsize=8.5, color=theme.muted)
        chart.draw(figure, theme)

        body = (left, foot / height, 1 - 2 * left, 1 - (head + foot) / height)
        ConstrainedLayoutEngine(rect=body, wspace=0.05, hspace=0.06).execute(figure)
        for legend in figure.legends:  # the layout leaves room in the body, but anchors outside it
            legend.set_bbox_to_anchor(body)
        for axes in figure.axes:  # the solver's last bits vary, and SVG names clips by them
            x, y, w, h = (round(side, 5) for side in axes.get_position().bounds)
            axes.set_position((x, y, w, h))

        drawn = {}
        for kind in kinds:
            buffer = io.BytesIO()
            figure.savefig(buffer, format=kind, dpi=dpi, metadata=METADATA[kind])
            drawn[kind] = buffer.getvalue()
        return drawn


def _page(frame: float, body: float, size: tuple[int, int] | None) -> tuple[float, float, float]:
    """Width and height in inches, and dots for each. Text shrinks where rows would not fit."""
    if size is None:
        return WIDTH, frame + body, DPI
    dpi = min(size[0] / WIDTH, size[1] / (frame + 0.85 * body))
    if dpi < MIN_DPI:
        least = [math.ceil(MIN_DPI * inches) for inches in (WIDTH, frame + 0.85 * body)]
        raise InputError("--size: this figure's text needs at least {}x{}".format(*least))
    return (size[0] + 0.01) / dpi, (size[1] + 0.01) / dpi, dpi  # matplotlib rounds down


def _printable(value: Any) -> Any:
    """A copy with all its text fit for XML. A study's own line breaks stay."""
    if isinstance(value, str):
        return "\n".join(map(wording.printable, value.split("\n")))
    if isinstance(value, list):
        return [_printable(item) for item in value]
    if isinstance(value, dict):
        return {_printable(key): _printable(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return dataclasses.replace(value, **_printable(fields))
    return value


def title_lines(title: str) -> tuple[list[str], float]:
    """At most two, and their size in points. They part at a sentence's end if there is room."""
    width = TITLE_LETTERS
    for pattern in (r"\n|(?<=\.) (?=[A-Z])", r"\Z", "(?<=:) "):
        for gap in re.finditer(pattern, title):
            lines = [part.replace("\n", " ") for part in (title[: gap.start()], title[gap.end() :])]
            if max(map(len, lines)) <= width:
                return [line for line in lines if line], TITLE_POINTS
    title = title if len(title) <= 4 * width else f"{title[: 4 * width]}…"
    while len(lines := textwrap.wrap(title, width, break_on_hyphens=False)) > 2:
        width += 1
    return lines, TITLE_POINTS * TITLE_LETTERS / width
