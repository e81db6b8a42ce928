"""The real `openssl speed`, with controls: RSA in the four configurations, or any algorithms."""

import argparse
from collections.abc import Iterator

from shimbench.data.model import Run, Sample
from shimbench.measure import schedules
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study
from shimbench.present.summary import Summary
from shimbench.studies.speed import algorithms, rsa, tables
from shimbench.system import speed_cases, speed_names
from shimbench.system.configs import Target


class Speed(Study):
    question = "What do blinding, SIMD add/sub and SHIM_FAST do to `openssl speed`?"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        speed_names.add_argument(parser)
        parser.add_argument(
            "--schedule",
            choices=schedules.METHODS,
            help="all configurations at once on one CPU (the default, and spaced where 512-bit "
            "code lowers the clock), or one after another on quiet hardware",
        )

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        schedule = args.schedule or schedules.default()
        return (
            algorithms.plan(args, target, schedule)
            if args.algorithms
            else rsa.plan(args, target, schedule)
        )

    def prove(self, session: Session) -> None:
        (algorithms if speed_cases.stored(session.settings) else rsa).prove(session)

    def measure(self, session: Session, round_: Round) -> Iterator[Sample]:
        yield from (algorithms if speed_cases.stored(session.settings) else rsa).measure(
            session, round_
        )

    def summarise(self, run: Run) -> Summary:
        return tables.summarise(run) if speed_cases.stored(run.settings) else rsa.summarise(run)


STUDY = Speed()
