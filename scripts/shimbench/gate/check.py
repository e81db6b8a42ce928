"""Measures until the rule can decide, against whichever baseline the flags name."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from shimbench import studies
from shimbench.data import store
from shimbench.data.config_names import STOCK, STOCK_AGAIN
from shimbench.data.model import Run, now
from shimbench.errors import InputError, MeasurementError
from shimbench.gate import baseline_run, blame, builds, comparisons, formats, ratios
from shimbench.gate.check_file import Origin, Record
from shimbench.gate.outcome import Outcome
from shimbench.gate.rule import LOOKS, QUICK_LOOKS, Comparison, Rule
from shimbench.gate.two_sides import TwoSides
from shimbench.measure import runner, set_up
from shimbench.measure.study import Study
from shimbench.present.summary import Summary
from shimbench.report import reports
from shimbench.system import assets, machine

Comparisons = Callable[[Run], list[Comparison]]


class Check:
    def __init__(self, args: argparse.Namespace, command: list[str]) -> None:
        self._args, self._command = args, command
        self._rule = Rule(args.threshold, () if args.rounds or args.candidate_run else LOOKS)
        self._run: Run | None = None
        self._directory: Path | None = None
        """Set once there is something to store."""

    def make(self) -> tuple[Record, Path]:
        """Saves the verdict, also that of a failed measurement, and says where."""
        args, started = self._args, now()
        controls: tuple[str, ...] = ()
        try:
            if args.baseline_run:
                outcome = self._against_stored()
            elif args.baseline_shim or args.baseline_openssl or args.baseline_command:
                outcome = self._against_build()
            else:
                controls = STOCK, STOCK_AGAIN
                outcome = self._against_stock()
        except MeasurementError as error:
            outcome = Outcome(self._rule, failure=blame.failure(error, controls))
            for note in getattr(error, "__notes__", ()):  # a command's output is never stored
                print(note, file=sys.stderr)
        origin = (
            Origin.of(self._run) if self._run else Origin("", assets.commit(), machine.describe())
        )
        origin.started, origin.commit = started, args.commit or origin.commit
        record = Record(outcome, origin)
        if not self._directory:  # nothing was measured, so it must not look like a run
            self._directory = store.claim(args.out, "check")
            (self._directory / store.RUN_FILE).unlink(missing_ok=True)
        formats.save(record, self._directory)
        return record, self._directory

    def _against_build(self) -> Outcome:
        study = TwoSides(self._args.study) if self._args.study else builds.STUDY
        run = self._measure(builds.NAME, study, comparisons.of)
        return self._judged(run, comparisons.of, run.settings["baseline"])

    def _against_stock(self) -> Outcome:
        """The user's command with the shim, against the same without."""
        study = studies.find(self._args.study)

        def compare(run: Run) -> list[Comparison]:
            found = ratios.against_stock(run, study.summarise(run))
            return [Comparison(key.config, *series) for key, series in found.items()]

        run = self._measure(self._args.study, study, compare)
        return self._judged(run, compare, "the same command without the shim")

    def _against_stored(self) -> Outcome:
        args = self._args
        stored = baseline_run.StoredBaseline(args)
        if args.candidate_run:
            self._run = run = baseline_run.load(args.candidate_run)
            stored.require_comparable(run)
            if run == stored.run:
                raise InputError("the baseline and the candidate are one run: name two")
        else:
            settings = stored.run.settings
            args.bits = stored.bits or None
            args.seconds = args.seconds or settings.get("seconds")
            args.schedule = args.schedule or settings.get("schedule")
            study = studies.find(args.study)
            run = self._measure(args.study, study, stored.comparisons, stored.require_comparable)
        return self._judged(run, stored.comparisons, stored.name, *stored.caveats)

    def _measure(
        self,
        name: str,
        study: Study,
        compare: Comparisons,
        vet: Callable[[Run], None] = lambda run: None,
    ) -> Run:
        args = self._args
        limit = args.time_limit or (None if args.rounds else builds.TIME_LIMIT)
        plan, run = set_up.planned(name, study, args, self._command)
        self._run = run
        if study is not builds.STUDY:  # so that it is the limit or the rule that ends the run
            run.planned_rounds = args.rounds or max(plan.rounds, int(limit or 0) + 1)
        elif self._rule.looks and not run.settings["by_speed"]:
            self._rule = Rule(args.threshold, QUICK_LOOKS)
        run.settings.update(looks=list(self._rule.looks), side_size_every=1)

        def enough(run: Run) -> bool:
            return self._rule.settled(run.rounds, lambda: compare(run))

        vet(run)
        print("check: proving that each switch takes effect", file=sys.stderr)
        with runner.proven(study, plan, run, cpu=args.cpu, allow_partial=args.allow_partial) as s:
            vet(run)
            self._directory = store.claim(args.out, "check")
            runner.measure(study, s, self._directory, limit, enough)
            if args.baseline_run:  # so that run.json does not pass for an ordinary run
                verdict = Outcome(self._rule, self._rule.judge(compare(run))).headline
                s.note(f"{verdict} {baseline_run.BLIND_SPOT}")
                store.save(run, self._directory, s.redact)
                run.notes.pop()
        return run

    def _judged(self, run: Run, compare: Comparisons, baseline: str, *notes: str) -> Outcome:
        context = reports.Report(Path(), run, Summary("", "")).context
        if self._args.study == "compare":
            context.append(run.settings["title"])
        findings = self._rule.judge(compare(run))
        return Outcome(self._rule, findings, None, context, [*notes, *run.notes], baseline)
