"""Runs a user's command, or a server under its load. No shell is involved, and nothing is left."""

import math
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from shimbench.errors import MeasurementError
from shimbench.measure import hyperfine
from shimbench.measure.naming import Naming
from shimbench.system import children, family
from shimbench.system.children import Logged
from shimbench.system.family import Family

STOPPING_SECONDS = 10
READY_POLL_SECONDS = 0.05


class Took(NamedTuple):
    """Seconds of one run, or of a server under its load."""

    wall: float
    cpu: float


@dataclass(frozen=True)
class OwnCommand:
    words: Sequence[str]
    load: Sequence[str] | None
    """Makes `words` a server."""
    prepare: Sequence[str] | None
    ready: Sequence[str] | None
    """Succeeds once the server can be loaded."""
    timeout: float
    cpu: int | None
    plain_env: Mapping[str, str]
    """For all but `words`. Only hyperfine gives the preparation its side's instead."""
    naming: Naming
    output: int = subprocess.DEVNULL
    """Where `once` sends the standard output of the command, or else of a server's load."""

    def once(self, env: Mapping[str, str], look: Callable[[Family], None] = lambda _: None) -> Took:
        """`look` gets a server at rest, before its load and again after it."""
        if self.prepare:
            self._finish("preparation", self.prepare, self.plain_env)
        if self.load:
            name = self.naming.mention("server", self.words)
            with (
                family.adopted() as server,
                children.logged(name, self.words, env, self.cpu) as child,
            ):
                self._await(server, child)
                return self._under_load(server, child, self.load, look)
        before = _childrens_cpu_seconds()
        with family.adopted():
            start = time.monotonic()
            self._finish("command", self.words, env, self.cpu, self.output)
            wall = time.monotonic() - start
        return Took(wall, _childrens_cpu_seconds() - before)

    def timed(self, env: Mapping[str, str], seconds: float, each: float) -> hyperfine.Timings:
        """For about `seconds`, if one run takes `each`. A brief command first gets a warm-up."""
        runs, name = math.ceil(seconds / each), self.naming.mention("command", self.words)
        options = [f"--warmup={int(runs > 1)}"]
        options += [f"--prepare={children.quote(self.prepare)}"] if self.prepare else []
        with tempfile.TemporaryDirectory(prefix="shimbench-") as directory, family.adopted():
            export = Path(directory, "times.json")
            line = hyperfine.command_line(self.words, export, runs, *options)
            with children.logged(name, line, env, self.cpu) as child:
                if self._status(child, 10 * seconds * (runs > 1)):
                    raise child.failure("failed while it was timed")
            return hyperfine.read(export)

    def _await(self, server: Family, child: Logged) -> None:
        deadline, within = time.monotonic() + self.timeout, f"within {self.timeout:g} s"
        while not server.listening(if_hidden=bool(self.ready)):
            _require_alive(server, child, "before it listened")
            if time.monotonic() > deadline:
                mend = "raise --timeout" + ", or give --ready" * (not self.ready)
                raise child.failure(f"listened on no socket {within}: {mend}")
            time.sleep(family.POLL_SECONDS)
        while refusal := self._not_ready():
            _require_alive(server, child, "before it was ready")
            if time.monotonic() > deadline:
                late = f"was not ready {within}: mend --ready, or raise --timeout"
                raise child.failure(f"{late}. Last, {refusal}", refusal)
            time.sleep(READY_POLL_SECONDS)

    def _under_load(
        self, server: Family, child: Logged, load: Sequence[str], look: Callable[[Family], None]
    ) -> Took:
        before = server.cpu_seconds_at_rest()
        look(server)
        start = time.monotonic()
        try:
            self._finish("load", load, self.plain_env, output=self.output)
        except MeasurementError as error:
            if not self.ready:
                error.add_note("If the server listens before it can serve, give --ready.")
            raise
        finally:
            _require_alive(server, child, "under its load")
        took = Took(time.monotonic() - start, server.cpu_seconds_at_rest() - before)
        if took.cpu <= 0:
            raise MeasurementError(
                f"{child.name} used no CPU time during {self.naming.mention('load', load)}: "
                "aim that at its address"
            )
        look(server)
        server.stop(STOPPING_SECONDS)
        return took

    def _not_ready(self) -> MeasurementError | None:
        try:
            if self.ready:
                self._finish("readiness test", self.ready, self.plain_env)
        except MeasurementError as error:
            return error
        return None

    def _finish(
        self,
        role: str,
        words: Sequence[str],
        env: Mapping[str, str],
        cpu: int | None = None,
        output: int = subprocess.DEVNULL,
    ) -> None:
        with children.logged(self.naming.mention(role, words), words, env, cpu, output) as child:
            if status := self._status(child):
                raise child.failure(children.ending(status))

    def _status(self, child: Logged, more: float = 0) -> int:
        mend = "raise --timeout" + ", or give --load if it is a server" * (not self.load)
        return child.wait(self.timeout + more, f"hung: no result within {self.timeout:g} s: {mend}")


def _require_alive(server: Family, child: Logged, when: str) -> None:
    if not server.alive():
        raise child.failure(f"ended {when}: it {children.ending(child.process.wait())}")


def _childrens_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
