"""GitHub-flavoured Markdown, for a post, a pull request or a job summary."""

import re
from collections.abc import Sequence

from shimbench import side_by_side
from shimbench.reports import Report
from shimbench.summary import Table
from shimbench.wording import printable

# Only what could start markup, so that "+2.6% [+1.7, +3.5]" and BN_add stay readable as source.
MARKUP = re.compile(
    r"[\\`*<>|~$&#@]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])|:(?=//|\w+:)|(?<=www)\.", re.IGNORECASE
)
BLOCK_START = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[-+=](?:[-= ]|$)))")


def render(reports: Sequence[Report]) -> str:
    parts = []
    if comparisons := side_by_side.tables(reports):
        parts += ["## Side by side", side_by_side.CAVEAT, *map(_titled, comparisons)]
    for report in reports:
        summary = report.summary
        parts += [
            f"## {escape(report.name)}",
            paragraph(summary.headline),
            paragraph(" · ".join(report.context)),
            *(f"> **Warning:** {escape(warning)}" for warning in summary.warnings),
            *map(_titled, summary.tables),
            "### Method",
            paragraph(summary.method),
            bullets(report.notes),
            code(report.command),
        ]
    return "\n\n".join(filter(None, parts)) + "\n"


def escape(text: str) -> str:
    """One line that shows as `text`, in a sentence, a heading or a table's cell."""
    return MARKUP.sub(r"\\\g<0>", printable(text))


def paragraph(text: str) -> str:
    """As `escape`, for text that starts a line."""
    return BLOCK_START.sub(r"\g<0>\\", escape(text))


def bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {paragraph(item)}" for item in items)


def code(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}sh\n{printable(text)}\n{fence}"


def table(source: Table) -> str:
    """Without its title."""

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(escape, cells))} |"

    rule = "".join("---:|" if right else "---|" for right in source.numeric)
    return "\n".join([line(source.columns), f"|{rule}", *map(line, source.rows)])


def _titled(source: Table) -> str:
    return f"### {escape(source.title)}\n\n{table(source)}"
