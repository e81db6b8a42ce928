"""Text and tables as GitHub-flavoured Markdown, in which they stay text."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from shimbench.present.summary import Table
from shimbench.present.wording import printable

# Only what could start markup, so that "+2.6% [+1.7, +3.5]" and BN_add stay readable as source.
MARKUP = re.compile(
    r"[\\`*<>|~$&#@]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])|:(?=//|\w+:)|(?<=www)\.", re.IGNORECASE
)
BLOCK_START = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[-+=](?:[-= ]|$)))")


def escape(text: str) -> str:
    """One line that shows as `text`, in a sentence, a heading or a table's cell."""
    return MARKUP.sub(r"\\\g<0>", printable(text))


def paragraph(text: str) -> str:
    """As `escape`, for text that starts a line."""
    return BLOCK_START.sub(r"\g<0>\\", escape(text))


def image(text: str, path: str) -> str:
    described = escape(text.translate({ord("["): "(", ord("]"): ")"}))
    return f"![{described}]({quote(path, errors='surrogateescape')})"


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
    return "\n".join([line(source.columns), f"|{rule}", *map(line, source.texts)])


def titled(source: Table) -> str:
    return f"### {escape(source.title)}\n\n{table(source)}"


def page(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"
