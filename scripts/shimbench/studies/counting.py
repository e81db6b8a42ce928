"""What the counts behind `shimbench status` add to a signature."""

import argparse
import math
import os
from collections.abc import Iterator

from shimbench.data.config_names import FAST
from shimbench.data.model import MAIN_BITS, Metric, Run, Sample
from shimbench.measure import key_files
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, sizes
from shimbench.present.cells import Cell, Number
from shimbench.present.figures import scales
from shimbench.present.figures.rows import Mark, Rows
from shimbench.present.summary import Estimate, Summary, Table
from shimbench.present.wording import bounded, count
from shimbench.stats import Interval, contrasts
from shimbench.system import assets, children, live
from shimbench.system.configs import Target

SHARE = "counting_share"
SIGNATURES_PER_SECOND = 2000
"""Roughly; it only turns --seconds into a number of signatures."""


class Counting(Study):
    question = "What does the counting that is always on add to an RSA-2048 signature?"

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        sizes(args.bits, [], [], most=0)
        settings = {
            "threads": sorted({1, len(os.sched_getaffinity(0))}),
            "signatures": max(64, round((args.seconds or 0.1) * SIGNATURES_PER_SECOND)),
        }
        metrics = {SHARE: Metric("%", "lower")}
        return Plan([target.fast()], metrics, settings, 40, time_limit=20, wall_clock="unpinned")

    def prove(self, session: Session) -> None:
        key_files.generate(session, MAIN_BITS)
        with session.proving(session.configs[0], {"blinding", "inverse", "modexp"}) as env:
            children.run(_command(session, 1, 0), env)

    def measure(self, session: Session, round_: Round) -> Iterator[Sample]:
        (config,) = session.configs
        for threads in round_.shuffled(session.settings["threads"]):
            command = _command(session, threads, _counts_per_signature(session.run))
            session.record(config, command, env := round_.environment(config))
            counting, signing = map(int, children.run(command, env).stdout.split())
            yield Sample(FAST, count(threads, "thread"), SHARE, [100 * counting / signing])

    def summarise(self, run: Run) -> Summary:
        cases = [count(threads, "thread") for threads in run.settings["threads"]]
        shares = {case: contrasts.level(run, FAST, case, SHARE) for case in cases}
        found = ", and ".join(f"{_percent(share)} on {case}" for case, share in shares.items())
        headline = f"Counting takes {found}, of an RSA-{MAIN_BITS} signature with SHIM_FAST."
        rows: list[list[Cell]] = [[case, Number(share, _percent)] for case, share in shares.items()]
        marks = [Mark(case, share, FAST) for case, share in shares.items()]
        scale = scales.Scale("{:.3f}%".format, unit="%", origin=0)
        return Summary(
            headline,
            method=f"After each signature, its thread ran the shim's counting code "
            f"{_counts_per_signature(run)} times: the number observed for one, rounded up. Both "
            "were timed by the CPU's clock, and reading it is charged to the counting.",
            tables=[Table("Time spent counting", ["", "of a signature"], rows)],
            estimates=[Estimate(FAST, case, SHARE, share, "%") for case, share in shares.items()],
            figures={
                "": Rows(headline, {"": marks}, "Counting's share of a signature", True, scale)
            },
        )


def _command(session: Session, threads: int, counts: int) -> children.Command:
    numbers = map(str, (threads, session.settings["signatures"], counts))
    return [assets.probe("counting"), session.scratch, key_files.name(MAIN_BITS), *numbers]


def _counts_per_signature(run: Run) -> int:
    report = run.proofs[-1].report
    assert report
    modexp, signatures = report["modexp"], report["blinding"]["private_ops"]
    served = [name.split(".") for names in live.SERVED.values() for name in names]
    calls = sum(report[family][name] for family, name in served) + sum(modexp["declined"].values())
    return 1 + math.ceil(calls / int(signatures))


def _percent(share: Interval) -> str:
    return bounded(share, 3, "%")


STUDY = Counting()
