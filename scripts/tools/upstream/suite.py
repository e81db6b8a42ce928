"""Runs OpenSSL's own test suite once, in one configuration."""

import fnmatch
import json
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from tools.upstream.build import LIBCRYPTO
from tools.upstream.common import REPOSITORY, InputError, digest, say
from tools.upstream.outcome import Outcome, read_outcome

LAUNCHER = Path(__file__).with_name("launch.sh")

# From reading the recipes of 3.0 and 3.5. Read a new series' recipes before adding it.
LEFT_OUT = {
    "test_cmp_http": "contacts an outside host name, and local ports that it did not open",
    "test_external_*": "builds other projects, fetching from the network",
    "test_bio_tfo": "tests TCP Fast Open on addresses that need not be loopback",
    "test_tfo_cli": "starts a server on every interface",
    "test_ocsp_cert_chain": "starts servers on every interface",
    "test_sslkeylogfile": "starts a server on every interface",
}


@dataclass(frozen=True)
class Configuration:
    name: str
    tree: Path
    switches: Mapping[str, str] = field(default_factory=dict)
    shim: Path | None = None


def choose_recipes(tree: Path, patterns: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """The recipes to run (all, without `patterns`), and the reason for each one left out."""
    files = tree.glob("test/recipes/[0-9][0-9]-test*.t")
    names = sorted({path.stem.partition("-")[2] for path in files})
    for pattern in patterns:
        if not fnmatch.filter(names, pattern):
            raise InputError(
                f"no recipe matches {pattern!r}; names look like test_bn or 'test_rsa*'"
            )
    asked = [name for name in names if any(fnmatch.fnmatch(name, p) for p in patterns or ["*"])]
    left_out = {
        name: why for pattern, why in LEFT_OUT.items() for name in fnmatch.filter(asked, pattern)
    }
    chosen = [name for name in asked if name not in left_out]
    if not chosen:
        reasons = "; ".join(f"{name} {why}" for name, why in left_out.items())
        raise InputError(f"nothing is left to run: {reasons}")
    return chosen, left_out


def environment(tree: Path, switches: Mapping[str, str]) -> dict[str, str]:
    """An allow-list: the caller's switches, proxies and preloads never reach a test."""
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ}
    return {**kept, "LC_ALL": "C", "LD_LIBRARY_PATH": str(tree), **switches}


def run_suite(config: Configuration, recipes: Sequence[str], jobs: int, *, fresh: bool) -> Outcome:
    """Run `recipes`. A clean run of the same binaries and switches is reused unless `fresh`."""
    directory = config.tree.parent / "suite" / config.name
    binaries = [config.tree / LIBCRYPTO, config.tree / "apps/openssl", LAUNCHER]
    binaries += [config.shim] if config.shim else []
    key = digest(binaries, repr(sorted(config.switches.items())), *recipes)
    stored = directory / f"{key}.json"
    if stored.exists() and not fresh:
        say(f"{config.name}: same binaries as the last run, which is reused (--fresh repeats it)")
        return Outcome(**json.loads(stored.read_text()))

    if directory.exists():
        shutil.rmtree(directory)
    reports, log = directory / "reports", directory / "log"
    reports.mkdir(parents=True)
    commit = _commit()
    env = environment(config.tree, config.switches) | {
        "TOP": ".",
        "PERL": "perl",
        "EXE_SHELL": f"{config.tree / 'util/wrap.pl'} {shutil.copy(LAUNCHER, directory)}",
        "HARNESS_JOBS": str(jobs),
        "UPSTREAM_REPORTS": str(reports),
        # A copy, so that a `make` meanwhile cannot change the shim under test.
        "UPSTREAM_PRELOAD": str(shutil.copy(config.shim, directory)) if config.shim else "",
    }
    # Only the programs under test may load the tree's libraries; wrap.pl sees to that.
    del env["LD_LIBRARY_PATH"]
    say(f"{config.name}: running {len(recipes)} recipes (log: {log})")
    with log.open("wb") as output:
        subprocess.run(
            ["perl", "test/run_tests.pl", *recipes],
            cwd=config.tree,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            check=False,
        )
    outcome = read_outcome(log, reports, recipes, dict(config.switches), commit)
    if not outcome.failed:
        stored.write_text(json.dumps(asdict(outcome)))
    return outcome


def _commit() -> str | None:
    """Our commit, marked when the code under test differs from it; None outside git."""

    def git(*arguments: str) -> str:
        command = ["git", "-C", str(REPOSITORY), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()

    head = git("rev-parse", "--short=12", "HEAD") if shutil.which("git") else ""
    if not head:
        return None
    return f"{head}-dirty" if git("status", "--porcelain", "shim", "patches") else head
