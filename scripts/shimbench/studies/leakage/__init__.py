"""Whether the shim's time depends on secrets more than stock's: fixed against random, as dudect."""

import argparse
import math
import statistics
from collections.abc import Iterator, Mapping

from shimbench.data.config_names import DEFAULTS
from shimbench.data.model import MAIN_BITS, Metric, Run, Sample
from shimbench.errors import InputError
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, sizes
from shimbench.measure.turns import Turns, Worker
from shimbench.present.summary import Summary
from shimbench.stats import welch
from shimbench.stats.welch import Moments
from shimbench.studies.leakage import rsa, subjects, summary
from shimbench.studies.leakage.findings import CROPS, SHIFT
from shimbench.studies.leakage.subjects import PLAIN, Subject, Test
from shimbench.system import assets, children, machine
from shimbench.system.configs import Target

TURNS = Turns("leakage", [subjects.UNFLAGGED], keyed=True)
LONGEST_TURN = 0.05
"""Seconds, at 2048 bits. It grows as an exponentiation's time does."""
RSA_WEIGHT = 3
"""Its calls are the longest, so it gets this many times the --seconds of another row."""
METRICS = dict.fromkeys(CROPS, Metric("count, mean ns and variance: fixed, then random")) | {
    SHIFT: Metric("ns, fixed minus random"),
    rsa.COUNTS: Metric("private operations, then requests for random bytes"),
}


class Leakage(Study):
    question = "Does the shim's running time depend on its secrets, and more than stock's does?"

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        if args.shim:
            raise InputError(
                "--shim: the leakage probe has the kernels linked in; to time another build, "
                "run `make probes` there and set SHIMBENCH_PROBES"
            )
        bits = sizes(args.bits, [MAIN_BITS], (2048, 3072, 4096))
        listed = children.run([assets.probe("leakage"), "--list"], children.base_environment())
        sides = rsa.sides(target)
        settings = {
            "bits": bits,
            "seconds": args.seconds or 0.08,
            "subjects": [line.split() for line in listed.stdout.splitlines()],
            "rsa_sides": {config.name: side for side, config in sides.items()},
        }
        plain = target.plain(PLAIN, "stock, and the shim's kernels")
        configs = [plain, target.defaults(), *sides.values()]
        time_limit = 240 * sum(bits) / MAIN_BITS
        return Plan(configs, dict(METRICS), settings, rounds=20, time_limit=time_limit)

    def prove(self, session: Session) -> None:
        """The probe calls the kernels by name, so only the wrappers and RSA need a proof."""
        wrappers = [config for config in session.configs if config.name in (PLAIN, DEFAULTS)]
        TURNS.prove(session, {"addsub"}, wrappers)
        rsa.prove(session, TURNS)

    def measure(self, session: Session, round_: Round) -> Iterator[Sample]:
        with TURNS.workers(session, round_, session.configs) as started:
            workers = {config.name: worker for config, worker in started}
            for test in round_.shuffled(subjects.tests(session.settings)):
                for subject, replies in _take_turns(session, round_, test, workers).items():
                    yield from _samples(subject, replies)

    def summarise(self, run: Run) -> Summary:
        return summary.of(run)


def _take_turns(
    session: Session, round_: Round, test: Test, workers: Mapping[str, Worker]
) -> dict[Subject, list[list[float]]]:
    """Each subject's replies. In one pass, all get the same secrets."""
    blinding = subjects.rsa_group(test.subjects[0].case)
    seconds = session.settings["seconds"] * (RSA_WEIGHT if blinding else 1)
    passes = math.ceil(seconds / LONGEST_TURN / (test.bits / MAIN_BITS) ** 3)
    warm_up = max(seconds / passes / 20, machine.clock_recovery())
    replies: dict[Subject, list[list[float]]] = {}
    for _ in range(passes):
        secrets = round_.rng.getrandbits(32)
        for subject in round_.shuffled(test.subjects):
            worker = workers[subject.config]
            reply = worker.turn(f"{subject.case} {secrets}", warm_up, seconds / passes)
            if isinstance(reply, str):
                session.note(f"Skipped {subject.case}: {reply}.")
                continue
            if blinding:
                rsa.require_blinding(blinding, session.run.label(subject.config), reply[-2:])
            replies.setdefault(subject, []).append(reply)
    return replies


def _samples(subject: Subject, replies: list[list[float]]) -> Iterator[Sample]:
    config, case, *_ = subject
    width = len(Moments._fields)
    for i, crop in enumerate(CROPS):
        turns = [Moments(*reply[width * i : width * (i + 1)]) for reply in replies]
        yield Sample(config, case, crop, welch.pooled(turns))
    differences, *counts = zip(*(reply[width * len(CROPS) :] for reply in replies), strict=True)
    yield Sample(config, case, SHIFT, [statistics.median(differences)])
    if counts:
        yield Sample(config, case, rsa.COUNTS, [round(sum(column)) for column in counts])


STUDY = Leakage()
