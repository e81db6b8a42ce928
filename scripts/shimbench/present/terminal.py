"""Paragraphs and tables within 100 columns. Plain text in a pipe, and under NO_COLOR."""

import os
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from shimbench.present.cells import Verdict
from shimbench.present.summary import Table
from shimbench.present.wording import printable

WIDTH = 100
GAP = 2
FOLDED_HEADING = 18


class Styled(NamedTuple):
    text: str
    style: str = "bold"


Block = str | Styled | Table


def page(blocks: Iterable[Block]) -> str:
    """A table stands under its title, and an empty string is an empty line."""
    console = Console(highlight=False, color_system=None if os.environ.get("NO_COLOR") else "auto")
    console.width = min(console.width, WIDTH) if console.is_terminal else WIDTH

    def say(text: str, style: str = "") -> None:
        console.print(Text(_filled(printable(text), console.width), style), soft_wrap=True)

    with console.capture() as capture:
        for block in blocks:
            if isinstance(block, Table):
                if block.title:
                    say(block.title, "bold")
                for part in _fitted(block, console.width):
                    console.print(part, "", crop=False)
            else:
                say(*(block if isinstance(block, Styled) else [block]))
    return "".join(f"{line.rstrip()}\n" for line in capture.get().splitlines())


def complain(message: str) -> None:
    """Folded on a screen. In a log it stays one line, to be searched for."""
    lines = f"shimbench: {message}".split("\n")
    print(
        *(map(_filled, lines) if sys.stderr.isatty() else lines),
        sep="\n",
        file=sys.stderr,
        flush=True,
    )


def _filled(text: str, width: int = WIDTH) -> str:
    """A path, a flag or a `command` stays in one piece, to be copied."""

    def glued(command: re.Match[str]) -> str:
        return command[0].replace(" ", "\N{NBSP}") if len(command[0]) <= width else command[0]

    text = re.sub(r"`[^`]*`\S*", glued, text)
    lines = textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)
    return lines.replace("\N{NBSP}", " ")


def _fitted(table: Table, room: int) -> Iterator[RichTable]:
    """A table that is too wide folds its words, and then goes on in further ones."""
    headings, rows = [*map(printable, table.columns)], [[*map(printable, r)] for r in table.texts]
    widths = [max(map(cell_len, column)) for column in zip(headings, *rows, strict=True)]
    if sum(widths) + GAP * (len(widths) - 1) > room:
        rows = [
            [cell.brief if isinstance(cell, Verdict) else printable(str(cell)) for cell in row]
            for row in table.rows
        ]
        folded = [heading[:FOLDED_HEADING] for heading in headings]
        widths = [max(map(cell_len, column)) for column in zip(folded, *rows, strict=True)]
        if len(widths) == 2:
            first = min(widths[0], room // 2)
            rows = [[name, _filled(text, room - first - GAP)] for name, text in rows]
            lines = [folded[1], *(line for _, text in rows for line in text.splitlines())]
            widths = [first, max(map(cell_len, lines))]
        elif sum(widths) + GAP * (len(widths) - 1) > room:
            widths = [min(width, room * 2 // 5) for width in widths]
    parts = [[0]]
    for column, width in enumerate(widths[1:], 1):
        if len(parts[-1]) > 1 and sum(widths[n] + GAP for n in parts[-1]) + width > room:
            parts.append([0])
        parts[-1].append(column)
    for part in parts:
        drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
        drawn.pad_edge, drawn.header_style, drawn.show_header = False, "", any(headings)
        drawn.width = sum(widths[n] + GAP for n in part) - GAP  # a long path may pass the edge
        for n in part:
            drawn.add_column(Text(headings[n]), overflow="fold", width=widths[n])
            drawn.columns[-1].justify = "right" if table.numeric[n] else "left"
        for row in rows:
            drawn.add_row(*(Text(row[n]) for n in part))
        yield drawn
