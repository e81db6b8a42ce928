"""What continuing a stored run needs to know: its first command line, and how far to go."""

import json
import re
from pathlib import Path

import msgspec

from shimbench.data import store
from shimbench.data.model import Run
from shimbench.errors import InputError
from shimbench.present import wording
from shimbench.system import assets

FILE = "resume.json"
"""Has the real paths, which run.json does not. It exists until the companions are finished too."""


class FirstCommand(msgspec.Struct):
    directory: str
    argv: list[str]
    time_limit: float | None = None

    def save(self, directory: Path) -> None:
        store.write_atomically(directory / FILE, json.dumps(msgspec.to_builtins(self)))


def first_command(directory: Path, stored: Run) -> FirstCommand:
    if stored.command[:2] != ["shimbench", "run"]:
        made_by = " ".join(stored.command[:2])
        raise InputError(f"{directory} is from `{made_by}`, which cannot resume: repeat that")
    if not (file := directory / FILE).exists():
        argv = "\0".join(stored.command[2:]).replace("<checkout>", str(assets.checkout()))
        argv = re.sub(r"(?<![^\0=])~(?=/)", lambda _: str(Path.home()), argv)
        return FirstCommand(".", argv.split("\0") if argv else [])
    try:
        return msgspec.convert(json.loads(file.read_bytes()), FirstCommand)
    except (OSError, ValueError) as error:
        raise InputError(f"{file}: cannot resume from it: {error}") from None


def extend(run: Run, rounds: int | None, limit: float) -> None:
    """Both are totals, with what the run has already."""
    fitting = int(run.rounds * limit / run.seconds) if run.seconds else run.planned_rounds
    rounds = rounds or min(fitting, store.MAX_ROUNDS)
    if rounds > store.MAX_ROUNDS:
        raise InputError(f"--rounds {rounds}: a run holds at most {store.MAX_ROUNDS:,}")
    if min(rounds, fitting) <= run.rounds:
        raise InputError(
            f"the run has {wording.count(run.rounds, 'round')} in {run.seconds:.1f} s already: "
            "--rounds and --time-limit are totals, so give more"
        )
    run.planned_rounds, run.finished = rounds, False
