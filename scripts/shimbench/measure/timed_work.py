"""Counts what the shim serves in the very phases of `openssl speed` that a run times."""

import os
from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from shimbench.measure.session import Session
from shimbench.system import openssl_speed, report_lines, speed_cases
from shimbench.system.configs import Config
from shimbench.system.speed_cases import Case


def count(session: Session, config: Config, cases: Iterable[Case]) -> None:
    """Puts those counts into the configuration's proof, which the gate's list of kernels goes by.

    Switches are proved on RSA-2048, whatever is timed. That proof stays, as NAME-switches.
    """
    own = next(proof for proof in session.run.proofs if proof.config == config.name)
    session.run.proofs.append(replace(own, config=f"{config.name}-switches"))
    env = config.environment() | {"SHIM_REPORT": os.devnull}  # or add/sub is not counted
    calls: Counter[str] = Counter()
    for group in speed_cases.by_algorithm(cases):
        job = openssl_speed.job(config, env, group[0].algorithm, group)
        job.counted = True
        openssl_speed.run_untimed(job)
        for phase in job.phases.values():
            calls.update(phase.calls or {})
    assert own.report
    counted = {name: calls[name] for name in report_lines.counts([own.report])}
    own.report = report_lines.with_fields(own.report, counted)
