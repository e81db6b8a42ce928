"""The commit of the thing that a run or a check measured. A run's own `commit` is libshim's."""

from collections.abc import Sequence

from shimbench.arguments import split_command
from shimbench.data.model import Run

FOREIGN = ("--shim", "--baseline-openssl", "--baseline-command")
"""With any of these, what is measured is not the shim that shimbench came with."""


def of(run: Run) -> str | None:
    return measured(run.study, run.command, run.commit)


def measured(study: str, command: Sequence[str], ours: str | None) -> str | None:
    """That of --commit, or `ours` if our shim was the subject, or else none.

    None is guessed: the directory that a program lies in does not say what it was built from.
    """
    flags, _ = split_command([*command])
    values = {}
    for word, following in zip(flags, [*flags[1:], ""], strict=False):
        flag, joined, value = word.partition("=")
        values[flag] = value if joined else following
    foreign = study == "compare" or any(flag in values for flag in FOREIGN)
    return values.get("--commit") or (None if foreign else ours)
