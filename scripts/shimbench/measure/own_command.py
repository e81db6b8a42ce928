"""Runs a user's command, or a server under its load. No shell is involved, and nothing is left.

What they print may quote a secret, so it goes into an error's notes, which are never stored.
"""

import contextlib
import math
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

from shimbench.errors import MeasurementError
from shimbench.measure import hyperfine
from shimbench.measure.naming import Naming
from shimbench.system import children, family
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

    def once(self, env: Mapping[str, str], look: Callable[[Family], None] = lambda _: None) -> Took:
        """`look` gets a server at rest, before its load and again after it."""
        if self.prepare:
            self._finish("preparation", self.prepare, self.plain_env)
        if self.load:
            with family.adopted() as server:
                return self._serve(server, env, self.load, look)
        before = _childrens_cpu_seconds()
        with family.adopted():
            start = time.monotonic()
            self._finish("command", self.words, env, self.cpu)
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
            with _started("hyperfine", line, env, self.cpu) as (process, log):
                if self._status(name, process, log, 10 * seconds * (runs > 1)):
                    raise _noted(f"{name} failed while it was timed", log)
            return hyperfine.read(export)

    def _serve(
        self,
        server: Family,
        env: Mapping[str, str],
        load: Sequence[str],
        look: Callable[[Family], None],
    ) -> Took:
        name = self.naming.mention("server", self.words)
        with _started(name, self.words, env, self.cpu) as (process, log):

            def require_alive(when: str) -> None:
                if not server.alive():
                    raise _noted(f"{name} ended {when}: it {children.ending(process.wait())}", log)

            deadline, within = time.monotonic() + self.timeout, f"within {self.timeout:g} s"
            while not server.listening(if_hidden=bool(self.ready)):
                require_alive("before it listened")
                if time.monotonic() > deadline:
                    mend = "raise --timeout" + ", or give --ready" * (not self.ready)
                    raise _noted(f"{name} listened on no socket {within}: {mend}", log)
                time.sleep(family.POLL_SECONDS)
            while refusal := self._not_ready():
                require_alive("before it was ready")
                if time.monotonic() > deadline:
                    late = f"{name} was not ready {within}: mend --ready, or raise --timeout"
                    raise _noted(f"{late}. Last, {refusal}", log, refusal)
                time.sleep(READY_POLL_SECONDS)

            before = server.cpu_seconds_at_rest()
            look(server)
            start = time.monotonic()
            try:
                self._finish("load", load, self.plain_env)
            except MeasurementError as error:
                if not self.ready:
                    error.add_note("If the server listens before it can serve, give --ready.")
                raise
            finally:
                require_alive("under its load")
            took = Took(time.monotonic() - start, server.cpu_seconds_at_rest() - before)
            if took.cpu <= 0:
                raise MeasurementError(
                    f"{name} used no CPU time during {self.naming.mention('load', load)}: "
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
        self, role: str, words: Sequence[str], env: Mapping[str, str], cpu: int | None = None
    ) -> None:
        name = self.naming.mention(role, words)
        with _started(name, words, env, cpu) as (process, log):
            if status := self._status(name, process, log):
                raise _noted(f"{name} {children.ending(status)}", log)

    def _status(self, name: str, process: children.Process, log: IO[bytes], more: float = 0) -> int:
        try:
            return process.wait(self.timeout + more)
        except subprocess.TimeoutExpired:
            mend = "raise --timeout" + ", or give --load if it is a server" * (not self.load)
            raise _noted(f"{name} hung: no result within {self.timeout:g} s: {mend}", log) from None


@contextlib.contextmanager
def _started(
    name: str, words: Sequence[str], env: Mapping[str, str], cpu: int | None
) -> Iterator[tuple[children.Process, IO[bytes]]]:
    with tempfile.TemporaryFile() as log:
        os.fchmod(log.fileno(), 0o622)  # it has no name, but another user may open /dev/stderr
        quiet = subprocess.DEVNULL
        with children.spawn(words, env, cpu=cpu, stdout=quiet, stderr=log, name=name) as process:
            yield process, log


def _childrens_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _noted(text: str, log: IO[bytes], cause: Exception | None = None) -> MeasurementError:
    error = MeasurementError(text)
    for note in getattr(cause, "__notes__", ()):
        error.add_note(note)
    log.seek(max(0, log.seek(0, 2) - 4096))
    if lines := children.last_lines(log.read().decode(errors="replace")):
        error.add_note(lines.removeprefix("\n"))
    return error
