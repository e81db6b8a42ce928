"""Times the algorithms that the user names, as stock, under the shim, and with SHIM_FAST."""

import argparse
import sys
from collections.abc import Iterator

from shimbench.data.model import MAIN_BITS, Metric, Run, Sample
from shimbench.measure import proof, schedules
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, phase_seconds
from shimbench.system import openssl_speed, speed_cases, speed_names
from shimbench.system.configs import Target
from shimbench.system.speed_cases import Case

SECONDS = 0.5
USUAL_TIME, FEWEST_ROUNDS, MOST_ROUNDS = 120, 10, 40
"""Without a limit, the rounds that fit into that many seconds, within these bounds."""


def chosen(run: Run) -> list[Case]:
    """Empty for a run without --algorithms."""
    return [Case(*case) for case in run.settings.get("cases", ())]


def plan(args: argparse.Namespace, target: Target, schedule: str) -> Plan:
    seconds = phase_seconds(args.seconds, SECONDS)
    configs = [*target.controls(), target.defaults(), target.fast()]
    print("speed: trying each algorithm", file=sys.stderr)
    cases, notes = speed_names.find(target.openssl, args.algorithms)
    settings = {
        "algorithms": list(dict.fromkeys(args.algorithms)),
        "cases": [list(case) for case in cases],
        "seconds": seconds,
        "schedule": schedule,
    }
    metrics = schedules.speeds(cases) | {name: Metric("calls") for name in schedules.CALLS.values()}
    one_round = len(cases) * seconds * (len(configs) if schedule == "sequential" else 1)
    rounds = max(1, int((args.time_limit or USUAL_TIME) / one_round))
    if not args.time_limit:
        rounds = min(max(rounds, FEWEST_ROUNDS), MOST_ROUNDS)
    return Plan(configs, metrics, settings, rounds, None, notes)


def prove(session: Session) -> None:
    """On RSA, which meets every switch. The timed processes count what each algorithm meets."""
    for config in session.configs:
        with session.proving(config, proof.EVERY_SWITCH) as env:
            openssl_speed.run_untimed(openssl_speed.job(config, env, f"rsa{MAIN_BITS}"))


def measure(session: Session, round_: Round) -> Iterator[Sample]:
    for cases in round_.shuffled(speed_cases.by_algorithm(chosen(session.run))):
        yield from schedules.run(session, round_, session.configs, cases)
