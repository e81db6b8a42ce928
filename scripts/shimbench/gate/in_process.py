"""What a check between two shims times with scripts/probes/gate.c, and for how long."""

import dataclasses
import os
import re
import shutil
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from shimbench.data.config_names import DEFAULTS, FAST
from shimbench.data.model import MAIN_BITS, Sample
from shimbench.errors import MeasurementError, attributed
from shimbench.gate import sides
from shimbench.gate.rule import MARGINS
from shimbench.measure import key_files, proof, turns
from shimbench.measure.schedules import RATE, case_name
from shimbench.measure.session import Round, Session
from shimbench.system import assets, children, machine
from shimbench.system.configs import Config, Target

LARGEST_KEY = 4096
"""Longer ones take minutes to generate, and `openssl speed` has them built in."""
TURN_SECONDS, WARM_UP_SECONDS = 0.0002, 0.00005
COPIES_KEPT = 6
CASES = {
    "addsub": [f"BN_add {MAIN_BITS}", f"BN_sub {MAIN_BITS}", "BN_add 32768"],
    "inverse": [f"inverse {MAIN_BITS}", f"gcd {MAIN_BITS}"],
    "modexp": [f"modexp-pair {MAIN_BITS}", f"modexp-single {MAIN_BITS}"],
}
"""A kernel that is forced by name gets only its family's first."""


class Job(NamedTuple):
    config: str
    case: str
    margin: float = 0
    turns: int = 13
    """For each side in a round."""
    cycle: int = 1
    """The turns after which the work repeats. Each place in the cycle counts alike."""
    warm_up: float = WARM_UP_SECONDS


def rsa_jobs(configs: Sequence[str], bits: Sequence[int], operations: Sequence[str]) -> list[Job]:
    """Sixteen turns of signing are one blinding cycle."""
    return [
        Job(config, case_name(size, op), turns=80, cycle=16)
        if op == "sign"
        else Job(config, case_name(size, op), turns=41)
        for size in bits
        for op in operations
        for config in configs
    ]


def can_follow(config: Config) -> bool:
    """Whether the probe would load this configuration's libcrypto, and no other."""
    env = turns.follow(config, config.openssl.environment()) | {"LD_TRACE_LOADED_OBJECTS": "1"}
    listing = children.run([assets.probe("gate")], env, check=False).stdout
    loaded = {Path(path).resolve() for path in re.findall(r"=> (/.*) \(0x", listing)}
    return config.openssl.libcrypto in loaded


def kernel_jobs(baseline: Target, candidate: Target, rsa: Sequence[Job]) -> list[Job]:
    """Each family as users get it, RSA on all of them, and each kernel that both sides run."""
    jobs = [Job(DEFAULTS, case, MARGINS["addsub"]) for case in CASES["addsub"]]
    jobs += [Job(FAST, case, MARGINS[f]) for f in ("inverse", "modexp") for case in CASES[f]]
    # Close turns share a lowered clock, and so would hide new 512-bit code in the defaults.
    if recovery := machine.clock_recovery():
        case = f"{case_name(MAIN_BITS, 'sign')} after a warm-up"
        jobs.append(Job(DEFAULTS, case, MARGINS["clock"], turns=7, warm_up=recovery))
    return (
        jobs
        + [*rsa]
        + [
            forced_job(sides.forcing(candidate, family, kernel).name)
            for family in sides.FAMILIES
            for kernel in baseline.kernels_of(family)
        ]
    )


def forced_job(config: str) -> Job:
    """For one of `sides.forcing`."""
    family = config.partition("-")[0]
    return Job(config, CASES[family][0], MARGINS[family])


def cases_of(config: Config, jobs: Sequence[Job]) -> list[str]:
    return [job.case for job in jobs if config.name in sides.pair(job.config)]


def prove(session: Session, configs: Sequence[Config], jobs: Sequence[Job]) -> None:
    bits = session.settings["bits"]
    old, new = session.configs[:2]  # the first one's OpenSSL makes the keys
    with attributed(new.name if old.openssl == new.openssl else old.name):
        key_files.stage(session, {MAIN_BITS, *(size for size in bits if size <= LARGEST_KEY)})
    for config in configs:
        cases = [case_name(MAIN_BITS, "sign"), *cases_of(config, jobs)]
        turns.Turns("gate", cases, keyed=True).prove(session, proof.EVERY_SWITCH, [config])


def measure(session: Session, round_: Round, jobs: Sequence[Job]) -> Iterator[Sample]:
    probe = turns.Turns("gate", (), keyed=True)
    configs = _on_fresh_copies(session, round_)
    for name in round_.shuffled(dict.fromkeys(job.config for job in jobs)):
        pair = [config for config in configs if config.name in sides.pair(name)]
        # We wait on the probes' CPU, so that it never goes to sleep between turns.
        with probe.workers(session, round_, pair) as workers, children.pinned(session.cpu):
            for job in round_.shuffled(job for job in jobs if job.config == name):
                yield from _take_turns(round_, workers, job)
            for config, worker in workers:
                _require_shim(config, worker)


def _require_shim(config: Config, worker: turns.Worker) -> None:
    maps = Path(f"/proc/{worker.process.pid}/maps").read_bytes()
    if config.shim and os.fsencode(config.shim) not in maps:
        with attributed(config.name):
            raise MeasurementError(f"shim not loaded: {config.label} ran without it")


def _on_fresh_copies(session: Session, round_: Round) -> list[Config]:
    """Where a file's pages lie in memory can slow one kernel in every process that maps it.

    New copies make that a part of the noise. A few old ones stay, or their pages would be reused.
    """
    if os.statvfs(session.scratch).f_flag & os.ST_NOEXEC:
        return session.configs
    copies = {}
    for number, shim in enumerate(dict.fromkeys(c.shim for c in session.configs if c.shim)):
        copies[shim] = copy = session.scratch.resolve() / f"shim-{number}.so"
        if copy.exists():
            copy.replace(copy.with_suffix(f".{round_.index % COPIES_KEPT}"))
        shutil.copy(shim, copy)
    return [dataclasses.replace(c, shim=c.shim and copies[c.shim]) for c in session.configs]


def _take_turns(
    round_: Round, workers: Sequence[tuple[Config, turns.Worker]], job: Job
) -> Iterator[Sample]:
    """Each place's median is of the passes' ratios, since the host's speed jumps between passes."""
    times: dict[str, list[float]] = {config.name: [] for config, _ in workers}
    for config, worker in turns.in_turns(round_, workers, job.turns):
        with attributed(config.name):
            times[config.name] += map(float, worker.turn(job.case, job.warm_up, TURN_SECONDS))
    passes = [*zip(*times.values(), strict=True)]
    places = [
        sorted(passes[i :: job.cycle], key=lambda ns: ns[0] / ns[1]) for i in range(job.cycle)
    ]
    medians = [place[len(place) // 2] for place in places]
    for side, ns in zip(times, map(statistics.fmean, zip(*medians, strict=True)), strict=True):
        yield Sample(side, job.case, RATE, [1e9 / ns])
