"""Times the algorithms that the user names, as stock, under the shim, and with SHIM_FAST."""

import argparse
import sys
from collections.abc import Iterator

from shimbench.data.model import MAIN_BITS, Metric, Sample
from shimbench.measure import proof, schedules, timed_work
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, phase_seconds
from shimbench.system import openssl_speed, speed_cases, speed_names
from shimbench.system.configs import Target

TIME_LIMIT, MOST_ROUNDS = 100, 40
"""Without --time-limit."""


def plan(args: argparse.Namespace, target: Target, schedule: str) -> Plan:
    speed_names.require_no_sizes(args)
    seconds = phase_seconds(args.seconds, speed_names.SECONDS)
    configs = [*target.controls(), target.defaults(), target.fast()]
    print("speed: trying each algorithm", file=sys.stderr)
    found = speed_names.find(target.openssl, args.algorithms)
    settings = {
        "algorithms": args.algorithms,
        **found.settings,
        "seconds": seconds,
        "schedule": schedule,
    }
    calls = {name: Metric("calls") for name in schedules.CALLS.values()}
    phase = seconds * (len(configs) if schedule == "sequential" else 1)
    limit = args.time_limit or max(TIME_LIMIT, found.time_needed(phase))
    rounds = max(1, int(limit / phase / len(found.cases)))
    rounds = rounds if args.time_limit else min(rounds, MOST_ROUNDS)
    return Plan(
        configs, schedules.speeds(found.cases) | calls, settings, rounds, limit, found.notes
    )


def prove(session: Session) -> None:
    """On RSA, which meets every switch. The algorithms themselves may meet none."""
    for config in session.configs:
        with session.proving(config, proof.EVERY_SWITCH) as env:
            openssl_speed.run_untimed(openssl_speed.job(config, env, f"rsa{MAIN_BITS}"))
        if config.shim:
            timed_work.count(session, config, speed_cases.stored(session.settings))


def measure(session: Session, round_: Round) -> Iterator[Sample]:
    for cases in round_.shuffled(speed_cases.by_algorithm(speed_cases.stored(session.settings))):
        yield from schedules.run(session, round_, session.configs, cases)
