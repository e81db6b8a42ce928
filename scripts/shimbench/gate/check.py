"""Measures until the rule can decide, against whichever baseline the flags name."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from shimbench import studies
from shimbench.data import store
from shimbench.data.config_names import STOCK
from shimbench.data.model import Run, now
from shimbench.errors import InputError, MeasurementError
from shimbench.gate import (
    baseline_run,
    blame,
    builds,
    commits,
    comparisons,
    formats,
    kernels,
    ratios,
    same_output,
    sides,
)
from shimbench.gate.check_file import Origin, Record
from shimbench.gate.outcome import Outcome
from shimbench.gate.rule import LOOKS, QUICK_LOOKS, Comparison, Rule
from shimbench.gate.two_sides import TwoSides
from shimbench.measure import runner, set_up
from shimbench.measure.session import Session
from shimbench.measure.study import Study
from shimbench.present.summary import Summary
from shimbench.report import reports
from shimbench.studies.compare import Compare
from shimbench.studies.compare.summary import SHIM, WALL_TIME
from shimbench.system import assets, machine

Comparisons = Callable[[Run], list[Comparison]]


class Check:
    def __init__(self, args: argparse.Namespace, command: list[str]) -> None:
        self._args, self._command = args, command
        self._rule = Rule(args.threshold, () if args.rounds or args.candidate_run else LOOKS)
        self._run: Run | None = None
        self._timed: list[Comparison] = []
        self._directory: Path | None = None
        """Set once there is something to store."""

    def make(self) -> tuple[Record, Path]:
        """Saves the verdict, also that of a failed measurement, and says where."""
        args, started = self._args, now()
        try:
            if args.baseline_run:
                outcome = self._against_stored()
            elif args.baseline_shim or args.baseline_openssl or args.baseline_command:
                outcome = self._against_build()
            else:
                outcome = self._against_stock()
        except MeasurementError as error:
            run = self._run
            listed = comparisons.coverage(run, self._timed * bool(run.rounds)) if run else None
            outcome = Outcome(self._rule, failure=blame.failure(error), kernels=listed)
            for note in getattr(error, "__notes__", ()):  # a command's output is never stored
                print(note, file=sys.stderr)
        origin = Origin.of(self._run) if self._run else self._unplanned()
        origin.started, origin.commit = started, args.commit or origin.commit
        record = Record(outcome, origin)
        if not self._directory:  # nothing was measured, so it must not look like a run
            self._directory = store.claim(args.out, "check")
            (self._directory / store.RUN_FILE).unlink(missing_ok=True)
        formats.save(record, self._directory)
        return record, self._directory

    def _unplanned(self) -> Origin:
        study = builds.NAME if self._args.baseline_shim else self._args.study
        return Origin(
            "", commits.measured(study, self._command, assets.commit()), machine.describe()
        )

    def _against_build(self) -> Outcome:
        study = TwoSides(self._args.study) if self._args.study else builds.STUDY
        run = self._measure(builds.NAME, study, comparisons.of, comparisons.planned)
        return self._judged(run, comparisons.of, run.settings["baseline"])

    def _against_stock(self) -> Outcome:
        """The user's command with the shim, against the same without."""
        study = studies.find(self._args.study)

        def compare(run: Run) -> list[Comparison]:
            found = ratios.by_metric(
                ratios.against_stock(run, study.summarise(run)), self._args.metric
            )
            return [Comparison(key.config, *series) for key, series in found.items()]

        run = self._measure(self._args.study, study, compare, _without_cases([SHIM]))
        return self._judged(run, compare, "the same command without the shim")

    def _against_stored(self) -> Outcome:
        args = self._args
        stored = baseline_run.StoredBaseline(args)
        if args.candidate_run:
            try:
                self._run = run = baseline_run.load(args.candidate_run)
            except InputError as error:
                raise InputError(f"the candidate's run cannot be used: {error}") from None
            self._require_metric(run)
            stored.require_comparable(run)
            if run == stored.run:
                raise InputError("the baseline and the candidate are one run: name two")
        else:
            settings = stored.run.settings
            args.bits = stored.bits or None
            args.algorithms = args.algorithms or settings.get("algorithms")
            args.seconds = args.seconds or settings.get("seconds")
            args.schedule = args.schedule or settings.get("schedule")
            study = studies.find(args.study)
            planned = _without_cases(stored.configs)
            run = self._measure(
                args.study, study, stored.comparisons, planned, stored.require_comparable
            )
        return self._judged(run, stored.comparisons, stored.name, *stored.caveats(run))

    def _measure(
        self,
        name: str,
        study: Study,
        compare: Comparisons,
        planned: Comparisons,
        vet: Callable[[Run], None] = lambda run: None,
    ) -> Run:
        args = self._args
        plan, run = set_up.planned(name, study, args, self._command)
        usual = plan.time_limit if args.algorithms else builds.TIME_LIMIT
        limit = args.time_limit or (None if args.rounds else usual)
        self._run = run
        if study is not builds.STUDY:  # so that it is the limit or the rule that ends the run
            run.planned_rounds = args.rounds or max(plan.rounds, int(limit or 0) + 1)
        elif self._rule.looks and not run.settings["by_speed"]:
            self._rule = Rule(args.threshold, QUICK_LOOKS)
        run.settings.update(looks=list(self._rule.looks), side_size_every=1)
        if args.metric:
            self._require_metric(run)
            run.settings["metric"] = args.metric

        def enough(run: Run) -> bool:
            return self._rule.settled(run.rounds, lambda: compare(run))

        vet(run)
        print("check: proving that each switch takes effect", file=sys.stderr)
        with runner.proven(study, plan, run, cpu=args.cpu, allow_partial=args.allow_partial) as s:
            vet(run)
            self._timed = planned(run)
            self._covered(run, self._timed)
            if args.same_output:
                s.note(self._same_output(study, s))
            self._directory = store.claim(args.out, "check")
            runner.measure(study, s, self._directory, limit, enough)
            if args.baseline_run:  # so that run.json does not pass for an ordinary run
                verdict = self._judged(run, compare, "").headline
                s.note(f"{verdict} {baseline_run.BLIND_SPOT}")
                store.save(run, self._directory, s.redact)
                run.notes.pop()
        return run

    def _judged(self, run: Run, compare: Comparisons, baseline: str, *notes: str) -> Outcome:
        context = reports.Report(Path(), run, Summary("", "")).context
        if self._args.study == "compare":
            context.append(run.settings["title"])
        compared = compare(run)
        scope = baseline, self._covered(run, compared), comparisons.metrics(run, self._args.metric)
        findings = self._rule.judge(compared)
        return Outcome(self._rule, findings, None, context, [*notes, *run.notes], *scope)

    def _covered(self, run: Run, compared: Sequence[Comparison]) -> kernels.Coverage | None:
        """Refuses unless it holds every kernel of --require."""
        found = comparisons.coverage(run, compared)
        kernels.require(self._args.require, found, _how_to_time(self._args))
        return found

    def _require_metric(self, run: Run) -> None:
        if self._args.metric == WALL_TIME and WALL_TIME not in run.metrics:
            raise InputError(
                "--metric wall: a server is timed by its CPU time alone: drop the flag"
            )

    def _same_output(self, study: Study, session: Session) -> str:
        """Against the baseline without any shim."""
        assert isinstance(study, Compare | TwoSides)
        baseline, candidates = STOCK, [SHIM]
        if isinstance(study, TwoSides):
            judged = [*session.settings["configs"], *[SHIM] * (not self._args.baseline_command)]
            baseline = sides.name(sides.BASELINE, STOCK)
            candidates = [sides.name(sides.CANDIDATE, name) for name in dict.fromkeys(judged)]
        configs = {config.name: config for config in session.configs}
        return same_output.require(
            lambda name: study.printed(configs[name]), baseline, candidates, bool(self._args.load)
        )


def _without_cases(configs: Sequence[str]) -> Comparisons:
    return lambda run: [Comparison(config, "", "", ()) for config in configs]


def _how_to_time(args: argparse.Namespace) -> str:
    if args.baseline_run:
        return (
            "a stored run fixes what is timed. Name a configuration that runs it with --configs, "
            "or use --baseline-shim"
        )
    if args.own_command:
        unshimmed = (args.baseline_command or args.baseline_openssl) and not args.baseline_shim
        judged = " and --configs shim" * bool(unshimmed)
        return f"give --{{family}} {{name}}{judged}, with a command that does such work"
    if args.study:
        return "drop --study, or name a study and --configs that run it"
    return "the baseline's shim must run it too, in an OpenSSL 3 or 4 with a shared libcrypto"
