"""Has hyperfine time a whole process."""

import json
import shutil

from shimbench import children
from shimbench.configs import Config
from shimbench.errors import InputError
from shimbench.session import Round, Session


def require() -> str:
    if program := shutil.which("hyperfine"):
        return program
    raise InputError("hyperfine is missing: install it, as with `sudo apt-get install hyperfine`")


def times(
    session: Session, round_: Round, config: Config, command: children.Command, runs: int
) -> list[float]:
    """Wall-clock milliseconds of each run, after one to warm up.

    hyperfine itself gets the configuration's environment and hands it down: a shell or `env` in
    between would be timed too. The shim does nothing in hyperfine, which has no libcrypto.
    """
    export = session.scratch / "hyperfine.json"
    options = ["--shell=none", "--style=none", "--warmup=1", f"--runs={runs}"]
    timed = [require(), *options, f"--export-json={export}", children.quote(command)]
    env = round_.environment(config)
    session.record(config, timed, env)
    children.run(timed, env, cpu=session.cpu, timeout=30 + 5 * runs)
    return [1000 * seconds for seconds in json.loads(export.read_bytes())["results"][0]["times"]]
