"""The ways in which one round of `openssl speed` shares a CPU among its configurations."""

import os
import random
import signal
import time
from collections.abc import Iterator, Sequence

from shimbench.data.model import Metric, Sample
from shimbench.measure.session import Round, Session
from shimbench.system import children, machine, openssl_speed
from shimbench.system.configs import Config
from shimbench.system.openssl_speed import Job

RATE = "rate"
METRICS = {RATE: Metric("ops/s", "higher"), "operations": Metric("ops"), "cpu_time": Metric("s")}
TURN_SECONDS = 0.01
METHODS = {
    "interleaved": "All configurations ran at once, pinned to one CPU, so the scheduler "
    "interleaved them every few milliseconds, and each divides by user CPU time.",
    "spaced": "All configurations ran on one CPU, and each divides by user CPU time. They took "
    f"turns of about {1000 * TURN_SECONDS:g} ms in random order, with a pause of "
    f"{1000 * machine.CLOCK_RECOVERY_SECONDS:g} ms after each for a lowered clock to recover.",
    "sequential": "The configurations ran one after another, pinned to one CPU.",
}


def default() -> str:
    return "spaced" if machine.lowers_its_clock() else "interleaved"


def case_name(bits: int, operation: str) -> str:
    return f"rsa{bits} {operation}"


def run(
    session: Session,
    round_: Round,
    configs: Sequence[Config],
    bits: int,
    operations: Sequence[str],
) -> Iterator[Sample]:
    """Times one size in each configuration. Gives those of METRICS that the run has."""
    seconds, schedule = session.settings["seconds"], session.settings["schedule"]
    order = round_.shuffled(configs)
    jobs = [openssl_speed.job(c, round_.environment(c), bits, seconds) for c in order]
    for job in jobs:
        job.operations = operations
    for group in [[job] for job in jobs] if schedule == "sequential" else [jobs]:
        limit = openssl_speed.timeout(bits, seconds, len(group))
        _run_group(group, session.cpu, limit, round_.rng.random(), schedule == "spaced", seconds)
    for config, job in zip(order, jobs, strict=True):
        session.record(config, job.command, job.env)
        session.require_library(config, job.libraries)
        for operation, phase in job.phases.items():
            values = zip(METRICS, (phase.rate, phase.count, phase.cpu_seconds), strict=True)
            for metric, value in values:
                if metric in session.run.metrics:
                    yield Sample(config.name, case_name(bits, operation), metric, [value])


def _run_group(
    jobs: Sequence[Job], cpu: int, limit: float, dither: float, spaced: bool, seconds: int
) -> None:
    # The number of passes varies, so they must not draw from the round's own generator.
    rng, passes, start = random.Random(dither), 0, time.monotonic()

    def one_pass(processes: Sequence[children.Process]) -> None:
        nonlocal passes
        give_turns(cpu, rng, processes)
        passes += len(processes) == len(jobs)

    openssl_speed.run_together(jobs, cpu, limit, dither, one_pass if spaced else None)
    elapsed = time.monotonic() - start
    for job in jobs:
        awake = passes * TURN_SECONDS if spaced else len(job.phases) * seconds
        openssl_speed.require_true_clock(job, elapsed, awake)


def give_turns(cpu: int, rng: random.Random, processes: Sequence[children.Process]) -> None:
    """Lets each run alone once, and leaves all stopped. Uneven turns dither the ticks.

    The pauses are spent busy on that CPU, so that no turn starts on a core just out of sleep.
    """
    for process in processes:
        os.killpg(process.pid, signal.SIGSTOP)
    with children.pinned(cpu):
        for process in rng.sample(processes, len(processes)):
            os.killpg(process.pid, signal.SIGCONT)
            time.sleep(TURN_SECONDS * rng.uniform(0.8, 1.2))
            os.killpg(process.pid, signal.SIGSTOP)
            children.occupy(cpu, machine.CLOCK_RECOVERY_SECONDS)
