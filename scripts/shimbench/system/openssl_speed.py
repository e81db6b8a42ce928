"""Drives `openssl speed -mr rsaN`, several at once if asked.

Results are read from the +R lines on standard error, as each phase ends. From 3.2 on, the four
RSA phases are followed by six more, key generation among them; a timed child is ended before those.
"""

import contextlib
import math
import os
import re
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from shimbench.errors import MeasurementError
from shimbench.system import children
from shimbench.system.configs import Config
from shimbench.system.openssl import OpenSSL

SIZES = (512, 1024, 2048, 3072, 4096, 7680, 15360)
OPERATIONS = ("sign", "verify", "encrypt", "decrypt")
RESULT = re.compile(r"^\+R([1-4]):(-?\d+):(\d+):([^:\s]+)\r?\n", re.MULTILINE)
GRACE_SECONDS = 30.0
TICK_SECONDS = 0.01


@dataclass(frozen=True)
class Phase:
    count: int
    cpu_seconds: float

    @property
    def rate(self) -> float:
        return self.count / self.cpu_seconds


@dataclass
class Job:
    command: list[str]
    env: Mapping[str, str]
    operations: Sequence[str]
    output: str = ""
    libraries: set[Path] = field(default_factory=set)
    phases: dict[str, Phase] = field(default_factory=dict)
    ran: float = 0
    waited: float = 0
    """The scheduler's account of its seconds on a CPU, and in the queue for one."""


def operations(openssl: OpenSSL) -> Sequence[str]:
    return OPERATIONS if openssl.release >= (3, 2) else OPERATIONS[:2]


def job(config: Config, env: Mapping[str, str], bits: int, seconds: int) -> Job:
    options = ["-mr", "-seconds", str(seconds), *config.args]  # these go before the algorithm
    command = [str(config.openssl.program), "speed", *options, f"rsa{bits}"]
    return Job(command, env, operations(config.openssl))


def parse(output: str, wanted: Sequence[str]) -> dict[str, Phase]:
    """The finished phases among `wanted`."""
    phases = {}
    for match in RESULT.finditer(output):
        operation = OPERATIONS[int(match[1]) - 1]
        if operation not in wanted:
            continue
        try:
            phase = Phase(int(match[2]), float(match[4]))
        except ValueError:
            raise MeasurementError(f"cannot read openssl's line {match[0].strip()!r}") from None
        if phase.count <= 0 or not 0 < phase.cpu_seconds < math.inf:
            raise MeasurementError(
                f"openssl speed gave a zero or infinite rate for rsa{match[3]} {operation} "
                f"({phase.count} operations in {match[4]} s): raise --seconds"
            )
        phases[operation] = phase
    return phases


def timeout(bits: int, seconds: int, sharing: int) -> float:
    """Besides its phases, a child has to finish a few operations on its share of the CPU."""
    return len(OPERATIONS) * seconds + GRACE_SECONDS * (1 + sharing * (bits / 15360) ** 3)


def run_together(
    jobs: Sequence[Job],
    cpu: int,
    limit: float,
    dither: float = 0,
    one_pass: Callable[[Sequence[children.Process]], None] | None = None,
) -> None:
    """Runs the jobs at once on one CPU, and fills in their results.

    `speed` rounds its CPU time down to a tick at both ends of a phase. Its first phase would start
    at the same point of a tick in every round, and later under the shim: a bias that no interval
    shows. So each first spends `dither` of a tick, from 0 to 1. With that uniformly random, the
    two roundings cancel on average, whatever the start-up and the phase take.

    `one_pass` shares out the CPU in the scheduler's place. It is called again and again, with the
    children that have not finished.
    """
    deadline = time.monotonic() + limit
    with contextlib.ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        prepare = children.dying_with_us(dither * TICK_SECONDS)
        for each in jobs:
            process = stack.enter_context(
                children.spawn(
                    each.command, each.env, cpu=cpu, stderr=subprocess.STDOUT, prepare=prepare
                )
            )
            os.kill(process.pid, signal.SIGSTOP)  # until all are ready, so that they start together
            assert process.stdout
            selector.register(process.stdout, selectors.EVENT_READ, (each, process))
        for key in selector.get_map().values():
            os.kill(key.data[1].pid, signal.SIGCONT)
        while waiting := list(selector.get_map().values()):
            if time.monotonic() > deadline:
                raise children.hung(waiting[0].data[0].command, limit)
            if one_pass:
                one_pass([key.data[1] for key in waiting])
            for key, _ in selector.select(0 if one_pass else deadline - time.monotonic()):
                if _absorb(os.read(key.fd, 1 << 16), *key.data):
                    selector.unregister(key.fileobj)


def require_true_clock(job: Job, elapsed: float, awake: float) -> None:
    """Holds the CPU time that `speed` reported against the wall clock and the scheduler.

    The job took `elapsed` seconds, and was free to run for `awake` of them.
    """
    reported = sum(phase.cpu_seconds for phase in job.phases.values())
    untimed = sum(2 / phase.rate for phase in job.phases.values())  # a trial before each phase
    slack = 10 * TICK_SECONDS
    if reported > 1.1 * min(elapsed, job.ran or math.inf) + slack:
        fault = "its CPU clock runs fast, which makes every rate too low"
    elif job.ran and job.ran + job.waited < awake / 3 - slack:
        fault = "it mostly slept, so an offload engine or a CPU quota distorts its rates"
    elif reported + untimed < job.ran / 2 - slack / 2:
        fault = "its CPU clock runs slow or a driver does the work, which makes every rate too high"
    else:
        return
    ran = f", and ran for {job.ran:.2f} s" if job.ran else ""
    raise MeasurementError(
        f"`{children.quote(job.command)}` reported {reported:.2f} s of CPU time in {elapsed:.2f} s"
        f"{ran}: {fault}. Measure with another OpenSSL, OPENSSL_CONF or machine."
    )


def _absorb(chunk: bytes, job: Job, process: children.Process) -> bool:
    """Takes in a child's output. True once the child has given all its results and is ended."""
    if not chunk:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(1)
        if process.returncode:
            raise children.failed(job.command, process.returncode, job.output)
        missing = ", ".join(op for op in job.operations if op not in job.phases)
        raise MeasurementError(
            f"`{children.quote(job.command)}` gave no result for {missing}"
            + children.last_lines(job.output)
        )
    job.output += chunk.decode(errors="replace")
    job.libraries |= children.mapped_libcrypto(process)
    job.phases = parse(job.output, job.operations)
    if len(job.phases) < len(job.operations):
        return False
    job.ran, job.waited = children.scheduled(process)
    children.kill(process)
    return True


def run_untimed(job: Job) -> None:
    """Runs `speed` to its normal exit, where the shim reports, in a fraction of the time.

    Each phase runs until SIGALRM, so that is sent early.
    """
    limit = 12 + GRACE_SECONDS
    deadline = time.monotonic() + limit
    with (
        children.spawn(job.command, job.env, stderr=subprocess.STDOUT) as process,
        selectors.DefaultSelector() as selector,
    ):
        assert process.stdout
        selector.register(process.stdout, selectors.EVENT_READ)
        hurried = 0
        while time.monotonic() < deadline:
            if selector.select(0.02):
                if not (chunk := os.read(process.stdout.fileno(), 1 << 16)):
                    break
                job.output += chunk.decode(errors="replace")
            elif (phases := job.output.count("+DTP:")) > hurried:  # its handler is in place
                hurried = phases
                process.send_signal(signal.SIGALRM)
        try:
            status = process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            raise children.hung(job.command, limit) from None
    if status:
        raise children.failed(job.command, status, job.output)
