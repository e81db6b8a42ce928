"""The ways in which one round of `openssl speed` shares a CPU among its configurations."""

import functools
import os
import random
import signal
import time
from collections.abc import Iterator, Sequence

from shimbench.data.model import Metric, Sample
from shimbench.measure.session import Round, Session
from shimbench.system import children, live, machine, openssl_speed
from shimbench.system.configs import Config
from shimbench.system.openssl_speed import Job, Phase
from shimbench.system.speed_cases import Case

RATE, THROUGHPUT = "rate", "throughput"
METRICS = {RATE: Metric("ops/s", "higher"), "operations": Metric("ops"), "cpu_time": Metric("s")}
CALLS = {family: f"{family}_calls" for family in live.SERVED}
"""The metrics that count, in a timed phase, the calls that each family of kernels served."""
TURN_SECONDS = 0.01
METHODS = {
    "interleaved": "All configurations ran at once, pinned to one CPU, so the scheduler "
    "interleaved them every few milliseconds, and each divides by its own CPU time.",
    "spaced": "All configurations ran on one CPU, and each divides by its own CPU time. They took "
    f"turns of about {1000 * TURN_SECONDS:g} ms in random order, with a pause of "
    f"{1000 * machine.CLOCK_RECOVERY_SECONDS:g} ms after each for a lowered clock to recover.",
    "sequential": "The configurations ran one after another, pinned to one CPU.",
}


def default() -> str:
    return "spaced" if machine.lowers_its_clock() else "interleaved"


def case_name(bits: int, operation: str) -> str:
    return f"rsa{bits} {operation}"


def metric(case: Case) -> str:
    return THROUGHPUT if case.block else RATE


def speeds(cases: Sequence[Case]) -> dict[str, Metric]:
    """The metrics that they need."""
    return {metric(c): Metric("bytes/s", "higher") if c.block else METRICS[RATE] for c in cases}


def run(
    session: Session, round_: Round, configs: Sequence[Config], cases: Sequence[Case]
) -> Iterator[Sample]:
    """Times one algorithm's cases in each configuration. Gives the metrics that the run has."""
    seconds, schedule = session.settings["seconds"], session.settings["schedule"]
    order, wanted = round_.shuffled(configs), session.run.metrics
    jobs = []
    for config in order:
        job = openssl_speed.job(
            config, round_.environment(config), cases[0].algorithm, cases, seconds
        )
        job.counted = bool(config.shim and wanted.keys() & CALLS.values())
        jobs.append(job)
    for group in [[job] for job in jobs] if schedule == "sequential" else [jobs]:
        # The number of passes varies, so they must not draw from the round's own generator.
        rng = random.Random(round_.rng.random())
        _run_group(group, session.cpu, seconds, rng if schedule == "spaced" else None)
    for config, job in zip(order, jobs, strict=True):
        session.record(config, job.command, job.env)
        session.require_library(config, job.libraries)
        for case, phase in job.phases.items():
            for name, value in _values(case, phase).items():
                if name in wanted:
                    yield Sample(config.name, case.name, name, [value])


def _values(case: Case, phase: Phase) -> dict[str, float]:
    values = {
        metric(case): (case.block or 1) * phase.count / phase.cpu_seconds,
        "operations": phase.count,
        "cpu_time": phase.cpu_seconds,
    }
    if phase.calls is not None:
        for family, name in CALLS.items():
            values[name] = sum(phase.calls[counter] for counter in live.SERVED[family])
    return values


def _run_group(
    jobs: Sequence[Job], cpu: int, seconds: float, spacing: random.Random | None
) -> None:
    one_pass = functools.partial(give_turns, cpu, spacing) if spacing else None
    openssl_speed.run_together(jobs, cpu, seconds, one_pass)
    pause = machine.CLOCK_RECOVERY_SECONDS
    share = TURN_SECONDS / (TURN_SECONDS + pause) / len(jobs) if spacing else 1
    for job in jobs:
        openssl_speed.require_true_clock(job, share * len(job.phases) * seconds)


def give_turns(cpu: int, rng: random.Random, processes: Sequence[children.Process]) -> None:
    """Lets each run alone once, and leaves all stopped.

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
