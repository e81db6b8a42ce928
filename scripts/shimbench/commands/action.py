"""`shimbench action`: from the inputs of action.yml to a check, and back to the job."""

import argparse
import json
import os
from collections.abc import Mapping
from pathlib import Path

from shimbench.arguments import command_parser, words
from shimbench.commands import check
from shimbench.errors import Exit, InputError
from shimbench.gate import formats
from shimbench.present.wording import printable

SUMMARY = "run `check` as a step of a GitHub job, for action.yml"
AS_FLAGS = (
    *("baseline-shim", "shim", "baseline-openssl", "openssl"),
    *("baseline-run", "baseline-command", "label", "threshold"),
)


def main(argv: list[str]) -> int:
    parser = command_parser("action", SUMMARY)
    parser.add_argument("inputs", type=json_object, help="the action's inputs, as a JSON object")
    inputs = parser.parse_args(argv).inputs
    if (mode := inputs.get("inconclusive", "warn")) not in ("warn", "fail"):
        raise InputError(f"inconclusive: {mode!r} is neither warn nor fail")
    record, directory = check.run(arguments(inputs))
    outcome = record.outcome
    _append("GITHUB_STEP_SUMMARY", formats.markdown(outcome))
    _append("GITHUB_OUTPUT", f"verdict={outcome.verdict}\ndirectory={directory.resolve()}\n")
    tolerated = outcome.verdict == "inconclusive" and mode == "warn"
    if outcome.verdict != "pass":
        text = printable(outcome.headline).replace("%", "%25")
        print(f"::{'warning' if tolerated else 'error'}::{text}")
    return Exit.OK if tolerated else outcome.status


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
            raise InputError(f"{name}: {error}") from None
    return argv


def _append(variable: str, text: str) -> None:
    with Path(os.environ.get(variable, os.devnull)).open("a", encoding="utf-8") as file:
        file.write(text)
