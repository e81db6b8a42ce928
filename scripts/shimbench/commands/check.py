"""`shimbench check`."""

import argparse
import dataclasses
import secrets
import sys
from collections.abc import Callable
from pathlib import Path

from shimbench import assets, openssl, reports, runner, store
from shimbench.cli import command_parser, positive_float, positive_int
from shimbench.configs import Target
from shimbench.errors import InputError, MeasurementError
from shimbench.gate import formats, stored
from shimbench.gate.outcome import Outcome
from shimbench.gate.rule import LOOKS, Comparison, Rule
from shimbench.model import Run
from shimbench.studies import builds, speed
from shimbench.study import Study
from shimbench.summary import Summary

SUMMARY = "fail if a candidate is slower than a baseline, or a switch stopped working"
EXAMPLES = """\
examples:
  shimbench check --baseline-shim old/libshim.so
  shimbench check --baseline-openssl ~/openssl-3.5 --openssl ~/openssl-3.6
  shimbench check --baseline-run runs/last-week --threshold 3

exit codes: 0 pass, 1 regression or failed measurement, 2 refused, 3 inconclusive
"""


def main(argv: list[str]) -> int:
    args = parse(argv)
    if args.out:
        store.require_unused(args.out)
    check = Check(args, argv)
    try:
        outcome = check.against_stored() if args.baseline_run else check.against_build()
    except MeasurementError as error:
        outcome = Outcome(check.rule, failure=str(error))
    directory = check.directory or _claim_for_verdict(args.out)
    formats.save(outcome, directory)
    print(formats.FORMATS[args.format](outcome), end="", flush=True)
    print(f"Stored in {directory}", file=sys.stderr)
    return outcome.status


def parse(argv: list[str]) -> argparse.Namespace:
    parser = command_parser("check", SUMMARY, EXAMPLES)
    add = parser.add_argument
    add("--shim", type=Path, metavar="PATH", help="the candidate libshim.so (default: ours)")
    add("--openssl", metavar="PATH", help="the candidate OpenSSL (default: on PATH)")
    add("--candidate-run", type=Path, metavar="DIR", help="a stored run, instead of measuring")
    add("--baseline-run", type=Path, metavar="DIR", help="the stored `speed` run to compare with")
    builds.STUDY.add_arguments(parser)
    add("--bits", nargs="+", action="extend", type=positive_int, metavar="N", help="default: 2048")
    add(
        "--time-limit", type=positive_float, metavar="SECONDS", help="for all rounds (default: 100)"
    )
    add("--rounds", type=positive_int, metavar="N", help="exactly this many, judged once")
    add("--seconds", type=positive_int, metavar="N", help="length of one measurement")
    add("--allow-partial", action="store_true", help="measure even if some calls miss the shim")
    add("--cpu", type=int, metavar="N", help="the CPU to pin to (default: the last)")
    add("--seed", type=int, metavar="N", help="for the random orders (default: a new one)")
    add("--out", type=Path, metavar="DIR", help="a new directory (default: runs/check-TIME)")
    add("--format", choices=formats.FORMATS, default="terminal", help="of standard output")
    add("--json", dest="format", action="store_const", const="json", help="--format json")
    args = parser.parse_args(argv)
    if bool(args.baseline_run) == bool(args.baseline_shim or args.baseline_openssl):
        parser.error("name either --baseline-run, or --baseline-shim or --baseline-openssl")
    if args.baseline_run and args.no_shim:
        parser.error("--no-shim needs --baseline-openssl")
    if args.candidate_run and not args.baseline_run:
        parser.error("--candidate-run needs --baseline-run")
    measuring = ("shim", "openssl", "rounds", "seconds", "schedule", "time_limit")
    for flag in measuring if args.candidate_run else ():
        if getattr(args, flag):
            parser.error(f"--candidate-run measures nothing: drop --{flag.replace('_', '-')}")
    return args


class Check:
    def __init__(self, args: argparse.Namespace, argv: list[str]) -> None:
        self.args, self.argv = args, argv
        self.rule = Rule(args.threshold, () if args.rounds or args.candidate_run else LOOKS)
        self.directory: Path | None = None
        """Set once there is something to store."""

    def against_build(self) -> Outcome:
        run = self._measure("builds", builds.STUDY, builds.comparisons)
        return self._judged(run, builds.comparisons(run))

    def against_stored(self) -> Outcome:
        args = self.args
        baseline = stored.load(args.baseline_run)
        bits = sorted(set(args.bits or stored.default_bits(baseline)))
        configs = list(dict.fromkeys(args.configs or stored.CONFIGS))
        operations = list(dict.fromkeys(args.operations))
        if unknown := [name for name in configs if name not in stored.CONFIGS]:
            raise InputError(
                f"--configs {unknown[0]}: a stored run has {', '.join(stored.CONFIGS)}"
            )

        def comparisons(run: Run) -> list[Comparison]:
            return stored.comparisons(baseline, run, configs, bits, operations)

        def vet(run: Run) -> None:
            stored.require_comparable(baseline, run, bits)

        if args.candidate_run:
            vet(run := stored.load(args.candidate_run))
            if run == baseline:
                raise InputError("the baseline and the candidate are one run: name two")
            return self._judged(run, comparisons(run), stored.BLIND_SPOT)

        args.bits = bits
        args.seconds = args.seconds or baseline.settings["seconds"]
        args.schedule = args.schedule or baseline.settings["schedule"]
        run = self._measure("speed", speed.STUDY, comparisons, vet)
        return self._judged(run, comparisons(run), stored.BLIND_SPOT)

    def _measure(
        self,
        name: str,
        study: Study,
        comparisons: Callable[[Run], list[Comparison]],
        vet: Callable[[Run], None] = lambda run: None,
    ) -> Run:
        args = self.args
        if args.shim and not args.shim.is_file():
            raise InputError(f"--shim {args.shim}: no such file")
        shim = args.shim.resolve() if args.shim else assets.shim_library()
        target = Target(openssl.locate(args.openssl), shim)
        limit = args.time_limit or (None if args.rounds else builds.TIME_LIMIT)
        plan = study.plan(args, target)
        seed = secrets.randbelow(2**32) if args.seed is None else args.seed
        run = runner.new_run(name, plan, target.openssl, self._command(), seed)
        # No round takes less than a second, so it is the limit or the rule that ends the run.
        run.planned_rounds = args.rounds or int(limit or 0) + 1
        run.settings.update(looks=list(self.rule.looks), side_size_every=1)
        vet(run)

        def enough(run: Run) -> bool:
            return run.rounds > 0 and self.rule.settled(comparisons(run))

        print("check: proving that each switch takes effect", file=sys.stderr)
        with runner.proven(study, plan, run, cpu=args.cpu, allow_partial=args.allow_partial) as s:
            vet(run)
            self.directory = store.claim(args.out, "check")
            runner.measure(study, s, self.directory, limit, enough)
            if args.baseline_run:  # `report` sees one run, and could not work the verdict out
                verdict = Outcome(self.rule, self.rule.judge(comparisons(run))).headline
                s.note(f"{verdict} {stored.BLIND_SPOT}")
                store.save(run, self.directory, s.redact)
                run.notes.pop()
        return run

    def _command(self) -> list[str]:
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--out")
        return ["shimbench", "check", *parser.parse_known_args(self.argv)[1]]

    def _judged(self, run: Run, comparisons: list[Comparison], *notes: str) -> Outcome:
        outcome = Outcome(self.rule, self.rule.judge(comparisons), notes=[*notes, *run.notes])
        report = reports.Report(self.directory or Path(), run, Summary(outcome.headline, ""))
        return dataclasses.replace(outcome, context=report.context)


def _claim_for_verdict(out: Path | None) -> Path:
    """Nothing was measured, so the directory must not look like a run."""
    directory = store.claim(out, "check")
    (directory / store.RUN_FILE).unlink(missing_ok=True)
    return directory
