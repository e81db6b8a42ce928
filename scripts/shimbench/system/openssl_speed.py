"""Drives `openssl speed -mr` on one algorithm, several at once if asked.

`speed` writes a line before and after each phase. The pipe is set to stop whoever writes to it, so
at both ends the process stands still. That lets several start a phase together, however long their
keys took to make. It also gives the phase's CPU time to the nanosecond, where `speed` counts ticks.
"""

import contextlib
import fcntl
import math
import os
import selectors
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from shimbench.errors import MeasurementError, attributed
from shimbench.system import beacon, children, speed_cases
from shimbench.system.configs import Config
from shimbench.system.speed_cases import Case

GRACE_SECONDS = 30.0
TICK_SECONDS = 0.01
UNTIMED_SECONDS = 0.02
POLL_SECONDS = 0.005
UNDER_WAY_SECONDS = 0.001
"""After this much CPU time a phase is in its loop, so that an alarm leaves it an operation."""


@dataclass(frozen=True)
class Phase:
    count: int
    cpu_seconds: float
    reported: float
    """The user time that `speed` itself gave."""
    calls: Counter[str] | None = None
    """The shim's counts, where they were asked for and could be read."""


@dataclass
class Job:
    command: list[str]
    env: Mapping[str, str]
    algorithm: str
    cases: Collection[Case] | None = None
    """Other phases are cut short, and the last of these ends the child. None waits for its exit."""
    config: str | None = None
    counted: bool = False
    output: str = ""
    libraries: set[Path] = field(default_factory=set)
    phases: dict[Case, Phase] = field(default_factory=dict)
    awake: float = 0
    """The scheduler's account of its seconds on a CPU or in the queue for one."""


def job(
    config: Config,
    env: Mapping[str, str],
    algorithm: str,
    cases: Collection[Case] | None = None,
    seconds: float = 1,
) -> Job:
    options = ["-mr", "-seconds", str(math.ceil(seconds)), *config.args]  # before the algorithm
    command = [str(config.openssl.program), "speed", *options, *algorithm.split()]
    return Job(command, env, algorithm, cases, config.name)


def run_untimed(job: Job) -> None:
    """In a fraction of the time. Without cases it runs to its exit, where the shim reports."""
    run_together([job], None, UNTIMED_SECONDS)


def run_together(
    jobs: Sequence[Job],
    cpu: int | None,
    seconds: float,
    one_pass: Callable[[Sequence[children.Process]], None] | None = None,
) -> None:
    """Runs the jobs at once on one CPU, with phases of `seconds`, and fills in their results.

    `one_pass` shares out the CPU in the scheduler's place. It is called again and again, with the
    children that have work to do.
    """
    # Besides its phase, a child may have to make a key on its share of the CPU.
    limit = seconds + GRACE_SECONDS * (1 + len(jobs) / 2)
    with contextlib.ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        for each in jobs:
            child = stack.enter_context(_started(each, cpu, paced=one_pass is not None))
            selector.register(child.pipe, selectors.EVENT_READ, child)
        while unfinished := [key.data for key in selector.get_map().values()]:
            if all(child.waiting for child in unfinished):
                for child in unfinished:
                    child.go_on(seconds)
            working = [child for child in unfinished if not child.waiting]
            if one_pass:
                one_pass([child.process for child in working])
            due = min(child.due for child in working) - time.monotonic()
            for key, _ in selector.select(0 if one_pass else min(max(due, POLL_SECONDS), 0.5)):
                with attributed(key.data.job.config):
                    if key.data.listen():
                        selector.unregister(key.fileobj)
            for child in working:
                with attributed(child.job.config):
                    child.prod(limit)


def require_true_clock(job: Job, free: float) -> None:
    """Holds the CPU time that `speed` reported against the kernel's, and both against the wall.

    The job was free to run for `free` seconds.
    """
    reported = sum(phase.reported for phase in job.phases.values())
    used = sum(phase.cpu_seconds for phase in job.phases.values())
    slack = 10 * TICK_SECONDS
    if reported > 1.1 * used + slack:
        fault = "its CPU clock runs fast"
    elif job.awake and job.awake < free / 3 - slack:
        fault = "it mostly slept, so an offload engine or a CPU quota distorts its rates"
    elif reported < used / 2 - slack / 2:
        fault = "its CPU clock runs slow, or a driver does the work"
    else:
        return
    with attributed(job.config):
        raise MeasurementError(
            f"`{children.quote(job.command)}` reported {reported:.2f} s of CPU time, and used "
            f"{used:.2f} s: {fault}. Measure with another OpenSSL, OPENSSL_CONF or machine."
        )


@contextlib.contextmanager
def _started(job: Job, cpu: int | None, paced: bool) -> Iterator["_Child"]:
    with contextlib.ExitStack() as stack:
        pipe, its_end = os.pipe()
        stack.callback(os.close, pipe)
        dying = children.dying_with_us()

        def prepare() -> None:
            dying()
            fcntl.fcntl(pipe, fcntl.F_SETOWN, -os.getpid())
            fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGSTOP)
            fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)

        with os.fdopen(its_end, "wb"), attributed(job.config):  # closes our copy
            process = stack.enter_context(
                children.spawn(
                    job.command, job.env, cpu=cpu, stdout=its_end, stderr=its_end, prepare=prepare
                )
            )
        yield _Child(job, process, pipe, paced)


class _Child:
    def __init__(self, job: Job, process: children.Process, pipe: int, paced: bool) -> None:
        self.job, self.process, self.pipe = job, process, pipe
        self.waiting = False
        """Stopped before a phase, until the others have got there too."""
        self.due = math.inf
        """When its phase is to end."""
        self._paced, self._heard, self._unread = paced, time.monotonic(), ""
        self._seen: list[Case] = []
        self._start = 0.0
        self._calls: Counter[str] | None = None

    def go_on(self, seconds: float | None = None) -> None:
        """With `seconds`, into a phase of that length."""
        self.waiting, self._heard = False, time.monotonic()
        if seconds is not None:
            self.due = self._heard + seconds
        if not self._paced:
            os.killpg(self.process.pid, signal.SIGCONT)

    def prod(self, limit: float) -> None:
        """Ends a phase that is due. `speed`'s own alarm takes whole seconds only."""
        if self.waiting or self.process.returncode is not None:
            return
        if time.monotonic() > self._heard + limit:
            raise children.hung(self.job.command, limit)
        if time.monotonic() >= self.due and self._used() > UNDER_WAY_SECONDS:
            self.due = math.inf
            os.kill(self.process.pid, signal.SIGALRM)

    def listen(self) -> bool:
        """Takes in its output. True once it has given all its results, and is ended."""
        job = self.job
        children.stop(self.process)
        if not (text := os.read(self.pipe, 1 << 16).decode(errors="replace")):
            self._end()
            return True
        job.output += text
        job.libraries |= children.mapped_libcrypto(self.process)
        *lines, self._unread = (self._unread + text).split("\n")
        for line in lines:
            self._take(line.strip())
        if job.cases is not None and len(job.phases) == len(job.cases):
            job.awake = sum(children.scheduled(self.process))
            children.kill(self.process)
            return True
        if not self.waiting:
            self.go_on()
        return False

    def _take(self, line: str) -> None:
        if case := speed_cases.announced(line, self.job.algorithm, self._seen):
            self._seen.append(case)
            self._start, self._calls = children.cpu_seconds(self.process.pid), self._counts()
            self.waiting, self.due = self._is_wanted(case), 0
        elif line.startswith("+R") and self._seen:
            self.waiting, self.due = False, math.inf
            if self._is_wanted(case := self._seen[-1]):
                self.job.phases[case] = self._phase(case, line)

    def _phase(self, case: Case, line: str) -> Phase:
        try:
            _, first, *_, last = line.split(":")
            count, reported = int(first), float(last)
        except ValueError:
            raise MeasurementError(f"cannot read openssl's line {line!r}") from None
        if count <= 0 or not 0 <= reported < math.inf:
            raise MeasurementError(
                f"openssl speed failed in {case.name}, with {count} operations in {last} s"
                + children.last_lines(self.job.output)
            )
        before, after = self._calls, self._counts()
        calls = None if before is None or after is None else after - before
        return Phase(count, self._used(), reported, calls)

    def _is_wanted(self, case: Case) -> bool:
        return self.job.cases is None or case in self.job.cases

    def _used(self) -> float:
        return children.cpu_seconds(self.process.pid) - self._start

    def _counts(self) -> Counter[str] | None:
        with contextlib.suppress(OSError):
            pid = self.process.pid
            if self.job.counted and (shim := beacon.read(pid, beacon.mappings(pid))):
                return shim.own
        return None

    def _end(self) -> None:
        job = self.job
        os.killpg(self.process.pid, signal.SIGCONT)
        try:
            status = self.process.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            raise children.hung(job.command, GRACE_SECONDS) from None
        if status:
            raise children.failed(job.command, status, job.output)
        if missing := [case.name for case in job.cases or () if case not in job.phases]:
            raise MeasurementError(
                f"`{children.quote(job.command)}` gave no result for {', '.join(missing)}"
                + children.last_lines(job.output)
            )
