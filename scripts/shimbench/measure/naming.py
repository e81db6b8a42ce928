"""How a run names a user's commands. Runs get published, and arguments hold passwords.

Unless --show-command is given, nothing that is stored depends on an argument: no word, count,
length or hash.
"""

import argparse
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from shimbench.arguments import split_command
from shimbench.data.model import Json, Run
from shimbench.system import children, redact

COMMAND_FLAGS = ("--baseline-command", "--load", "--ready", "--prepare")
"""Those whose value is a command."""
HIDDEN = "<not-stored>"
TITLE_WIDTH = 60
PROGRAM, LABEL, WHOLE = "program", "label", "command"
"""The values of the setting `named_by`."""

Words = Sequence[str]


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--label", type=_label, metavar="TEXT", help="names the command (default: its program)")
    add("--show-command", action="store_true", help="store the arguments too, secrets included")


@dataclass(frozen=True)
class Naming:
    label: str | None = None
    show: bool = False

    @classmethod
    def of(cls, args: argparse.Namespace) -> "Naming":
        """Only a study that takes a command has these flags."""
        return cls(getattr(args, "label", None), getattr(args, "show_command", False))

    def stored(self, words: Words) -> list[str]:
        if self.show:
            return list(words)
        return [HIDDEN] if self.label else [Path(words[0]).name, HIDDEN]

    def mention(self, role: str, words: Words) -> str:
        """For a message, which a failed check stores: "the load `curl`"."""
        if self.show:
            return f"the {role} `{children.quote(words)}`"
        return f"the {role}" if self.label else f"the {role} {_program(words)}"

    def settings(self, command: Words, load: Words | None) -> Json:
        """Runs of one title are taken for runs of one command."""
        if self.label:
            return {"title": self.label, "named_by": LABEL}
        both = [words for words in (command, load) if words]
        names = (_shortened(words) if self.show else _program(words) for words in both)
        return {"title": " under ".join(names), "named_by": WHOLE if self.show else PROGRAM}

    def argv(self, given: Words, args: argparse.Namespace) -> list[str]:
        """One of our command lines, of which `args` is the parsed form, as it may be stored."""
        flags, command = split_command(list(given))
        if self.show or not command:
            return list(given)
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        for flag in COMMAND_FLAGS:
            parser.add_argument(flag)
        kept = parser.parse_known_args(flags)[1]
        for flag, words in _by_flag(args).items():
            kept += [flag, " ".join(self.stored(words))]
        return [*kept, "--", *self.stored(command)]


def not_stored(args: argparse.Namespace) -> list[str]:
    """The parts of a stored command line that have to be given again."""
    parts = {f"{flag} 'CMD'": words for flag, words in _by_flag(args).items()}
    parts["-- COMMAND"] = args.own_command
    return [part for part, words in parts.items() if HIDDEN in words]


def by_program_alone(run: Run) -> bool:
    """Whether two runs of its title may well be of different commands."""
    return run.settings.get("named_by") == PROGRAM


def _program(words: Words) -> str:
    return f"`{Path(words[0]).name}`"


def _shortened(words: Words) -> str:
    """Without directories, and never cut within a URL."""
    directories = re.compile(rf"(?P<url>{redact.URL})|(?P<before>^|[=:,\s])/(?!/)(?:\S*/)?")
    line = children.quote([directories.sub(r"\g<url>\g<before>", word) for word in words])
    if len(line) <= TITLE_WIDTH:
        return f"`{line}`"
    cut = TITLE_WIDTH - 10
    cut = next((u.end() for u in re.finditer(redact.URL, line) if u.start() < cut < u.end()), cut)
    return f"`{line[:cut]}…` ({hashlib.sha256(line.encode()).hexdigest()[:6]})"


def _by_flag(args: argparse.Namespace) -> dict[str, Words]:
    given = {flag: getattr(args, flag[2:].replace("-", "_"), None) for flag in COMMAND_FLAGS}
    return {flag: words for flag, words in given.items() if words}


def _label(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise argparse.ArgumentTypeError(f"{text!r} is no label: give one line of printable text")
    return text.strip()
