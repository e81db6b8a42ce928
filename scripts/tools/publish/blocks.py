"""Refills `<!-- shimbench: SOURCE PART -->...<!-- /shimbench -->` in Markdown files."""

import re
import shlex
from pathlib import Path

from shimbench.errors import InputError
from tools.publish import parts
from tools.publish.sources import Sources

CLOSER = "<!-- /shimbench -->"
MARKER = r"<!--\s*/?shimbench"
# Code is matched first, so that a page can show the markers themselves.
TOKEN = re.compile(
    r"(?P<code>^ *(?P<fence>`{3,}).*?^ *(?P=fence)|`[^`\n]+`)"
    rf"|(?P<opener><!-- shimbench: (?P<request>[^\n]*?) -->)(?P<body>(?:(?!{MARKER}).)*){CLOSER}"
    rf"|{MARKER}",
    re.DOTALL | re.MULTILINE,
)
LINE_START = re.compile(r"[ >]*(?:(?:[-*+]|\d+\.) +)?")


def changes(sources: Sources) -> dict[Path, bytes]:
    """The pages that differ, with their right content."""
    found = {}
    for page in [*sources.root.glob("README.md"), *sorted(sources.root.glob("docs/**/*.md"))]:
        sources.page = page
        text = page.read_text(encoding="utf-8")
        if (refilled := refill(text, sources, str(page))) != text:
            found[page] = refilled.encode()
    return found


def refill(text: str, sources: Sources, name: str) -> str:
    def replace(match: re.Match[str]) -> str:
        try:
            return match["code"] or _block(match, sources)
        except InputError as error:
            line = text.count("\n", 0, match.start()) + 1
            raise InputError(f"{name}:{line}: {error}") from None

    return TOKEN.sub(replace, text)


def _block(match: re.Match[str], sources: Sources) -> str:
    if not match["opener"]:
        raise InputError(f"a block is `<!-- shimbench: SOURCE PART -->`, then `{CLOSER}`")
    try:
        source, part, *words = shlex.split(match["request"])
    except ValueError:
        raise InputError("a block needs a SOURCE and a PART, with any quotes closed") from None

    text = match.string
    before = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
    after = text[match.end() :].partition("\n")[0]
    alone = not before and not after.strip()
    if not alone and LINE_START.fullmatch(before):
        raise InputError(
            "Markdown takes a line that starts with a comment as HTML: put a word first"
        )
    if not (path := sources.find(source)):
        if match["body"].strip():
            raise InputError(
                f"the block is filled, but {source} does not exist: restore or empty it"
            )
        sources.missing.add(source)
        return match[0]

    content = parts.fill(sources, path, part, words)
    if alone:
        content = f"\n{content}\n\n" if content else "\n"
    elif "\n" in content:
        raise InputError(f"{part} takes several lines: give the block lines of its own")
    return f"{match['opener']}{content}{CLOSER}"
