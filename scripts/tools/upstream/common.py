"""What the steps share: their two kinds of error, logged commands and content digests."""

import hashlib
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
LOG_TAIL_LINES = 15


class StepError(Exception):
    """A step failed. The message names the cause and the mend."""

    status = 1


class InputError(StepError):
    """The user asked for something that cannot be done."""

    status = 2


def say(message: str) -> None:
    print(message, flush=True)


def run_logged(command: Sequence[str], cwd: Path, log: Path, failure: str) -> None:
    """Run `command` with its output appended to `log`; on failure quote the log's end."""
    try:
        with log.open("ab") as output:
            done = subprocess.run(
                command,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                check=False,
            )
    except FileNotFoundError as error:
        raise StepError(f"{failure}\n{command[0]} is not installed") from error
    if done.returncode != 0:
        tail = log.read_text(errors="replace").splitlines()[-LOG_TAIL_LINES:]
        quoted = "\n".join(f"  {line[:200]}" for line in tail)
        raise StepError(f"{failure}\nThe end of {log}:\n{quoted}")


def digest(files: Iterable[Path], *words: str) -> str:
    """One SHA-256 over the names and contents of `files` and over `words`."""
    total = hashlib.sha256(repr(words).encode())
    for path in files:
        total.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return total.hexdigest()
