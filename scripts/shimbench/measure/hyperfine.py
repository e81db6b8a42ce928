"""Has hyperfine time a whole process."""

import functools
import json
import re
import shutil
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from shimbench.errors import InputError, MeasurementError, attributed
from shimbench.measure.session import Round, Session
from shimbench.system import children
from shimbench.system.configs import Config

OLDEST = (1, 13)
UPGRADE = (
    f"put hyperfine {OLDEST[0]}.{OLDEST[1]} or later first on PATH. Its own releases have a .deb, "
    "or use `cargo install --locked hyperfine`"
)


def require() -> str:
    """The program's path, unless it is missing or too old."""
    program = shutil.which("hyperfine")
    if not program:
        raise InputError("hyperfine is missing: install it with `sudo apt-get install hyperfine`")
    said = _version(program)
    match = re.match(r"hyperfine (\d+)\.(\d+)\S*", said)
    if not match:
        raise InputError(f"{program} --version gave {said[:60]!r}: {UPGRADE}")
    if (int(match[1]), int(match[2])) < OLDEST:
        raise InputError(f"{program} is {match[0]}, which lacks --shell=none: {UPGRADE}")
    return program


@functools.cache
def _version(program: str) -> str:
    return children.run([program, "--version"], children.base_environment(), check=False).stdout


class Timings(NamedTuple):
    """In seconds."""

    wall: list[float]
    mean_cpu: float
    """User and system time together."""


def command_line(command: children.Command, export: Path, runs: int, *options: str) -> list[str]:
    """Times `command` with no shell around it, and leaves `export` for `read`."""
    fixed = ["--shell=none", "--style=none", f"--runs={runs}", f"--export-json={export}"]
    return [require(), *fixed, *options, children.quote(command)]


def read(export: Path) -> Timings:
    try:
        (result,) = json.loads(export.read_bytes())["results"]
        if "times" in result:  # before hyperfine 2
            return Timings(result["times"], result["user"] + result["system"])
        runs = result["measurements"]
        return Timings(
            [run["time_wall_clock"]["value"] for run in runs],
            fmean(run["time_user"]["value"] + run["time_system"]["value"] for run in runs),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise MeasurementError(
            f"hyperfine's results are in an unknown format ({error!r}): use hyperfine 1.x or 2.x"
        ) from None


def times(
    session: Session, round_: Round, config: Config, command: children.Command, runs: int
) -> list[float]:
    """Wall-clock milliseconds of each run, after one to warm up.

    hyperfine itself gets the configuration's environment and hands it down: a shell or `env` in
    between would be timed too. The shim does nothing in hyperfine, which has no libcrypto.
    """
    export = session.scratch / "hyperfine.json"
    timed = command_line(command, export, runs, "--warmup=1")
    env = round_.environment(config)
    session.record(config, timed, env)
    with attributed(config.name):
        children.run(timed, env, cpu=session.cpu, timeout=30 + 5 * runs)
    return [1000 * seconds for seconds in read(export).wall]
