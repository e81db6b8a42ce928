"""Two builds of OpenSSL or of the shim under `openssl speed`. `shimbench check` judges by it."""

import argparse
import dataclasses
from collections.abc import Iterator
from pathlib import Path

from shimbench import compare, openssl_speed, schedules, wording
from shimbench.configs import DEFAULTS, STOCK, Config, Target
from shimbench.errors import InputError
from shimbench.figures.shapes import DifferencePanel, Differences, Row
from shimbench.gate import outcome, sides
from shimbench.gate.rule import THRESHOLD, Comparison, Rule
from shimbench.gate.sides import BASELINE, CANDIDATE
from shimbench.model import Run, Sample
from shimbench.session import Round, Session
from shimbench.studies.speed import MAIN_BITS, METRICS, RATE, case_name
from shimbench.study import Plan, Study, sizes
from shimbench.summary import Estimate, Summary

OPERATIONS = ("sign", "verify")
TIME_LIMIT = 100
"""Leaves room in two minutes for start-up and the proofs."""


def percentage(text: str) -> float:
    try:
        if 0 <= (value := float(text.removesuffix("%"))) < 100:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a percentage from 0 to below 100")


def comparisons(run: Run) -> list[Comparison]:
    found = []
    for case in run.cases(RATE):
        for config in run.settings["configs"]:
            new, old = sides.name(CANDIDATE, config), sides.name(BASELINE, config)
            logs = compare.contrast_logs(run, {new: 1, old: -1}, case, RATE)
            label = run.label(new).removeprefix(f"{CANDIDATE}: ")
            found.append(Comparison(config, label, case, logs))
    return found


class Builds(Study):
    question = "Is one build of OpenSSL or of the shim slower than another?"

    def __init__(self) -> None:
        self._untimed: list[Config] = []

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("--baseline-shim", type=Path, metavar="PATH", help="the libshim.so to compare with")
        add("--baseline-openssl", metavar="PATH", help="the OpenSSL to compare with")
        add("--no-shim", action="store_true", help="two OpenSSL builds only: prove no switch")
        add(
            "--threshold",
            type=percentage,
            default=THRESHOLD,
            metavar="PERCENT",
            help="the loss of speed to tolerate (default: %(default)g)",
        )
        add(
            "--configs",
            nargs="+",
            choices=sides.CONFIGS,
            metavar="NAME",
            help=f"what to time, from: {', '.join(sides.CONFIGS)}",
        )
        add("--operations", nargs="+", choices=OPERATIONS, default=OPERATIONS, help="default: both")
        add("--schedule", choices=schedules.METHODS, help="default: interleaved")

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        seconds = args.seconds or 1
        if seconds != int(seconds):
            raise InputError(f"--seconds {seconds:g}: `openssl speed` takes whole seconds only")
        names = list(dict.fromkeys(args.configs or [DEFAULTS if args.baseline_shim else STOCK]))
        if args.no_shim and (args.baseline_shim or names != [STOCK]):
            raise InputError(
                "--no-shim times stock only: drop it, or --baseline-shim and --configs"
            )
        if args.baseline_shim and names == [STOCK]:
            raise InputError("stock runs neither shim: name another with --configs")
        settings = {
            "bits": sizes(args.bits, [MAIN_BITS], openssl_speed.SIZES),
            "seconds": int(seconds),
            "schedule": args.schedule or "interleaved",
            "primes": 2,
            "operations": [op for op in OPERATIONS if op in args.operations],
            "configs": names,
            "threshold": args.threshold,
            "looks": [],
        }
        baseline = sides.baseline(args, target)
        old = sides.switches(baseline) if args.baseline_shim or names != [STOCK] else []
        new = [] if args.no_shim else sides.switches(target)
        sides.require_no_loss(old, new)
        self._untimed = [sides.on_side(CANDIDATE, c) for c in new if c.name not in names]

        configs = []
        for name in names:
            for side, build, shimmed in ((BASELINE, baseline, old), (CANDIDATE, target, new)):
                known = {c.name: c for c in [build.plain(STOCK, "stock"), *shimmed]}
                if name not in known:
                    raise InputError(f"--configs {name}: the {side}'s shim refuses that here")
                configs.append(sides.on_side(side, known[name]))
        copies = all(map(sides.identical, configs[::2], configs[1::2]))
        notes = ["The baseline and the candidate are identical copies."] * copies
        limit = args.time_limit or TIME_LIMIT
        return Plan(configs, {RATE: METRICS[RATE]}, settings, int(limit) + 1, limit, notes)

    def prove(self, session: Session) -> None:
        """The candidate's switches are all proved, timed or not."""
        for config in [*session.configs, *self._untimed]:
            with session.proving(config, {"blinding", "addsub", "inverse", "modexp"}) as env:
                openssl_speed.run_untimed(openssl_speed.job(config, env, MAIN_BITS, 1))

        def reach(side: str) -> str:
            timed = {sides.name(side, config) for config in session.settings["configs"]}
            proofs = [proof for proof in session.run.proofs if proof.config in timed]
            return dataclasses.replace(session.run, proofs=proofs).reach

        if reach(BASELINE) != reach(CANDIDATE):
            raise InputError(
                f"cannot compare: the builds differ in reach (baseline {reach(BASELINE)}, "
                f"candidate {reach(CANDIDATE)}): see `shimbench doctor`"
            )

    def measure(self, session: Session, round_: Round) -> Iterator[Sample]:
        """One pair at a time: the fewer share a second, the less a 10 ms tick weighs."""
        settings = session.settings
        for bits in settings["bits"]:
            for pair in zip(session.configs[::2], session.configs[1::2], strict=True):
                for config, job in schedules.run(
                    session, round_, pair, bits, settings["operations"]
                ):
                    for operation, phase in job.phases.items():
                        yield Sample(config.name, case_name(bits, operation), RATE, [phase.rate])

    def summarise(self, run: Run) -> Summary:
        rule = Rule(run.settings["threshold"], run.settings["looks"])
        result = outcome.Outcome(rule, rule.judge(comparisons(run)))
        summary = Summary(
            result.headline,
            method=f"Each round ran openssl speed -mr for {run.settings['seconds']} s per "
            f"operation on each pair of builds ({run.settings['schedule']}), pinned to one CPU. "
            f"Ratios are paired by round. {result.method} An untimed pass first confirmed each "
            "switch from the shim's counts.",
            tables=[result.table],
            notes=[result.method],
        )
        rows: dict[str, list[Row]] = {}
        for finding in result.findings:
            c = finding.comparison
            new, old = sides.name(CANDIDATE, c.config), sides.name(BASELINE, c.config)
            summary.estimates.append(Estimate(new, c.case, RATE, finding.ratio, baseline=old))
            rows.setdefault(c.case, []).append(Row(c.config, c.label, finding.ratio))
        rounds = wording.count(run.rounds, "round")
        panels = [DifferencePanel(f"{case}, {rounds}", each, None) for case, each in rows.items()]
        axis = "Candidate's speed against the baseline (%)"
        summary.figures[""] = Differences(result.headline, panels, axis=axis)
        return summary


STUDY = Builds()
