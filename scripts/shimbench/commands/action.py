"""`shimbench action`: from the inputs of action.yml to a check, and back to the job."""

import argparse
import contextlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from shimbench.arguments import command_parser, words
from shimbench.commands import check
from shimbench.data import disk
from shimbench.errors import Exit, InputError, ShimbenchError
from shimbench.gate import formats
from shimbench.present import markdown
from shimbench.present.wording import printable

SUMMARY = "run `check` as a step of a GitHub job, for action.yml"
AS_FLAGS = (
    *("baseline-shim", "shim", "baseline-openssl", "openssl"),
    *("baseline-run", "baseline-command", "label", "threshold"),
)
NOT_IN_A_NAME = re.compile(r'[":<>|*?\r\n\\/]')
"""upload-artifact would refuse these only after the measurement."""


def main(argv: list[str]) -> int:
    parser = command_parser("action", SUMMARY)
    parser.add_argument("inputs", type=json_object, help="the action's inputs, as a JSON object")
    inputs = parser.parse_args(argv).inputs
    try:
        return _check(inputs)
    except SystemExit as ending:  # argparse has said why, and may have quoted a secret
        if ending.code:
            _refused("its inputs or flags are not valid: see the step's log")
        raise
    except ShimbenchError as error:
        _refused(str(error))
        raise
    except OSError as error:
        _refused(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        raise


def _check(inputs: Mapping[str, str]) -> int:
    if (mode := inputs.get("inconclusive", "warn")) not in ("warn", "fail"):
        raise InputError(f"inconclusive: {mode!r} is neither warn nor fail")
    if unfit := NOT_IN_A_NAME.search(inputs.get("name", "")):
        raise InputError(f"name: an artifact's name cannot hold {unfit[0]!r}")
    record, directory = check.run(arguments(inputs))
    outcome = record.outcome
    _append("GITHUB_STEP_SUMMARY", formats.markdown(outcome))
    _append("GITHUB_OUTPUT", f"verdict={outcome.verdict}\ndirectory={directory.resolve()}\n")
    tolerated = outcome.status == Exit.INCONCLUSIVE and mode == "warn"
    if outcome.status != Exit.OK:
        _annotate("warning" if tolerated else "error", outcome.headline)
    return Exit.OK if tolerated else outcome.status


def _refused(cause: str) -> None:
    text = f"The check gave no verdict on the candidate: {cause}"
    with contextlib.suppress(OSError):  # the cause may be a full disk
        _annotate("error", text)
        _append("GITHUB_STEP_SUMMARY", markdown.page([markdown.paragraph(text)]))


def _annotate(level: str, text: str) -> None:
    print(f"::{level}::{printable(text).replace('%', '%25')}")


def json_object(text: str) -> dict[str, str]:
    """Without the inputs that were left empty."""
    given = {name: str(value).strip() for name, value in dict(json.loads(text)).items()}
    return {name: value for name, value in given.items() if value}


def arguments(inputs: Mapping[str, str]) -> list[str]:
    argv = [f"--{name}={inputs[name]}" for name in AS_FLAGS if name in inputs]
    argv.append(f"--out={Path('runs', inputs.get('name', 'shimbench-check'))}")
    if commit := os.environ.get("GITHUB_SHA"):
        argv.append(f"--commit={commit[:7]}")
    for name, before in (("flags", []), ("command", ["--"])):
        try:
            argv += [*before, *words(inputs[name])] if name in inputs else []
        except argparse.ArgumentTypeError as error:
            cause = str(error).rpartition(": ")[2]  # without the text, which may hold a secret
            raise InputError(f"{name}: {cause}") from None
    return argv


def _append(variable: str, text: str) -> None:
    path = Path(os.environ.get(variable, os.devnull))
    with disk.naming(path), path.open("a", encoding="utf-8", errors="backslashreplace") as file:
        file.write(text)
