"""Runs a user's command, or a server under its load. No shell is involved, and nothing is left.

What they print may quote the environment, so it goes into an error's notes, which are never stored.
"""

import contextlib
import math
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from shimbench.errors import MeasurementError
from shimbench.measure import hyperfine
from shimbench.system import children, family

STOPPING_SECONDS = 10
READY_POLL_SECONDS = 0.05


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

    def once(self, env: Mapping[str, str]) -> float:
        """The command's seconds on the wall clock, or the server's of CPU time under its load."""
        if self.prepare:
            self._finish(self.prepare, self.plain_env)
        with family.adopted() as started:
            if self.load:
                return self._serve(started, env, self.load)
            start = time.monotonic()
            self._finish(self.words, env, self.cpu)
            return time.monotonic() - start

    def timed(self, env: Mapping[str, str], seconds: float, each: float) -> hyperfine.Timings:
        """For about `seconds`, if one run takes `each`. A brief command first gets a warm-up."""
        runs = math.ceil(seconds / each)
        options = [f"--warmup={int(runs > 1)}"]
        options += [f"--prepare={children.quote(self.prepare)}"] if self.prepare else []
        with tempfile.TemporaryDirectory(prefix="shimbench-") as directory, family.adopted():
            export = Path(directory, "times.json")
            line = hyperfine.command_line(self.words, export, runs, *options)
            with self._started(line, env, self.cpu) as (process, log):
                try:
                    status = process.wait(self.timeout + 10 * seconds * (runs > 1))
                except subprocess.TimeoutExpired:
                    raise self._hung(self.words, log) from None
                if status:
                    raise _noted(
                        MeasurementError(f"{_shown(self.words)} failed while it was timed"), log
                    )
            return hyperfine.read(export)

    def _serve(self, server: family.Family, env: Mapping[str, str], load: Sequence[str]) -> float:
        with self._started(self.words, env, self.cpu) as (process, log):

            def require_alive(when: str) -> None:
                if not server.alive():
                    error = children.failed(self.words, process.wait(), "")
                    raise _noted(MeasurementError(f"the server ended {when}: {error}"), log)

            deadline = time.monotonic() + self.timeout
            while not server.listening(if_hidden=bool(self.ready)):
                require_alive("before it listened")
                if time.monotonic() > deadline:
                    late = f"listened on no socket within {self.timeout:g} s: raise --timeout"
                    raise _noted(MeasurementError(f"{_shown(self.words)} {late}"), log)
                time.sleep(family.POLL_SECONDS)
            while self.ready and (refusal := self._not_ready(self.ready)):
                require_alive("before it was ready")
                if time.monotonic() > deadline:
                    late = (
                        f"was not ready within {self.timeout:g} s: mend --ready, or raise --timeout"
                    )
                    error = MeasurementError(f"the server {late}. Last, {refusal}")
                    error.__notes__ = getattr(refusal, "__notes__", [])
                    raise _noted(error, log)
                time.sleep(READY_POLL_SECONDS)
            before = server.cpu_seconds_at_rest()
            try:
                self._finish(load, self.plain_env)
            finally:
                require_alive("under its load")
            used = server.cpu_seconds_at_rest() - before
            if used <= 0:
                raise MeasurementError(
                    f"the server used no CPU time during {_shown(load)}: aim that at its address"
                )
            server.stop(STOPPING_SECONDS)
            return used

    def _not_ready(self, ready: Sequence[str]) -> MeasurementError | None:
        try:
            self._finish(ready, self.plain_env)
        except MeasurementError as error:
            return error
        return None

    def _finish(self, words: Sequence[str], env: Mapping[str, str], cpu: int | None = None) -> None:
        with self._started(words, env, cpu) as (process, log):
            try:
                status = process.wait(self.timeout)
            except subprocess.TimeoutExpired:
                raise self._hung(words, log) from None
            if status:
                raise _noted(children.failed(words, status, ""), log)

    @contextlib.contextmanager
    def _started(
        self, words: Sequence[str], env: Mapping[str, str], cpu: int | None
    ) -> Iterator[tuple[children.Process, IO[bytes]]]:
        with (
            tempfile.TemporaryFile() as log,
            children.spawn(words, env, cpu=cpu, stdout=subprocess.DEVNULL, stderr=log) as process,
        ):
            yield process, log

    def _hung(self, words: Sequence[str], log: IO[bytes]) -> MeasurementError:
        mend = "raise --timeout" + ", or give --load if it is a server" * (not self.load)
        return _noted(MeasurementError(f"{children.hung(words, self.timeout)}: {mend}"), log)


def _shown(words: Sequence[str]) -> str:
    return f"`{children.quote(words)}`"


def _noted(error: MeasurementError, log: IO[bytes]) -> MeasurementError:
    log.seek(max(0, log.seek(0, 2) - 4096))
    if lines := children.last_lines(log.read().decode(errors="replace")):
        error.add_note(lines.removeprefix("\n"))
    return error
