"""Any study, run in turns on a baseline and a candidate, and stored as one run of `builds`."""

import argparse
import copy
import dataclasses
from collections.abc import Iterator

from msgspec.structs import replace

from shimbench import studies
from shimbench.data.config_names import STOCK
from shimbench.data.model import Run, Sample
from shimbench.errors import InputError
from shimbench.gate import blame, by_speed, sides
from shimbench.gate.builds import Builds, baseline_of
from shimbench.gate.comparisons import side_of
from shimbench.gate.sides import BASELINE, CANDIDATE
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan
from shimbench.studies.compare import Compare
from shimbench.system.configs import Config, Target


class TwoSides(Builds):
    def __init__(self, name: str) -> None:
        self._name = name
        self._studies = {side: copy.deepcopy(studies.find(name)) for side in sides.BOTH}
        self._configs: dict[str, list[Config]] = {}
        self._sessions: dict[str, Session] = {}

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        baseline, before = baseline_of(args, target), copy.copy(args)
        before.openssl = args.baseline_openssl or args.openssl
        before.shim = args.baseline_shim or args.shim
        before.own_command = args.baseline_command or args.own_command
        shared = by_speed.shared(args, baseline, target)
        with blame.side(CANDIDATE):  # first, since what the sides share is the candidate's
            new = self._studies[CANDIDATE].plan(args, target)
        with blame.the_baseline():
            old = self._studies[BASELINE].plan(before, baseline)
        sides.require_no_loss(old.configs, new.configs)
        self._configs = {BASELINE: old.configs, CANDIDATE: new.configs}

        known = [c.name for c in new.configs]
        if unknown := [name for name in args.configs or () if name not in known]:
            raise InputError(f"--configs {unknown[0]}: {self._name} has {', '.join(known)}")
        shimmed = [c.name for c in new.configs if c.shim]
        command, titled = [], {}
        if args.baseline_command:
            title = old.settings["title"]
            command = ["the earlier " * (title == new.settings["title"]) + title]
        if args.own_command:
            titled = {"title": new.settings["title"]}
        settings = {
            "study": self._name,
            **titled,
            "sides": {BASELINE: old.settings, CANDIDATE: new.settings},
            # With one OpenSSL and one command, each side's own stock takes out the host's drift.
            "against_stock": not args.baseline_openssl and not args.baseline_command,
            "configs": args.configs or (shimmed if args.baseline_shim else [STOCK]),
            "threshold": args.threshold,
            "baseline": ", ".join(filter(None, [*command, sides.describe(args, baseline)])),
        }
        configs = [sides.on_side(side, c) for side in sides.BOTH for c in self._configs[side]]
        notes = list(dict.fromkeys([*old.notes, *new.notes, *shared.notes]))
        return dataclasses.replace(new, configs=configs, settings=settings, notes=notes)

    def prove(self, session: Session) -> None:
        for side, configs in self._configs.items():
            (scratch := session.scratch / side).mkdir()
            run = side_of(session.run, side)
            run.configs = {config.name: config.record() for config in configs}
            own = dataclasses.replace(session, run=run, configs=configs, scratch=scratch)
            self._sessions[side] = own
        for side in (CANDIDATE, BASELINE):
            with blame.side(side):
                self._studies[side].prove(self._sessions[side])
        self._gather(session.run)
        runs = [own.run for own in self._sessions.values()]
        if all(any(config.shim for config in run.configs.values()) for run in runs):
            sides.require_same_reach(*runs)

    def measure(self, session: Session, round_: Round) -> Iterator[Sample]:
        for side in round_.shuffled(sides.BOTH):
            own, same_choices = self._sessions[side], Round.of(session.run.seed, round_.index)
            with blame.side(side):
                samples = list(self._studies[side].measure(own, same_choices))
            own.run.add_round(samples)
            yield from (s._replace(config=sides.name(side, s.config)) for s in samples)
        self._gather(session.run)

    def printed(self, config: Config) -> bytes:
        """As `Compare.printed`, on that configuration's side."""
        study = self._studies[config.name.partition("-")[0]]
        assert isinstance(study, Compare)
        return study.printed(config)

    def _gather(self, whole: Run) -> None:
        """Copies what the two sessions have learnt. Notes, metrics and settings are shared."""
        runs = [(side, own.run) for side, own in self._sessions.items()]
        whole.configs = {sides.name(s, n): c for s, r in runs for n, c in r.configs.items()}
        whole.commands = {sides.name(s, n): c for s, r in runs for n, c in r.commands.items()}
        whole.proofs = [
            replace(proof, config=sides.name(side, proof.config))
            for side, run in runs
            for proof in run.proofs
        ]
        whole.partial = any(run.partial for _, run in runs)
        whole.openssl = self._sessions[CANDIDATE].run.openssl
        whole.environment = self._sessions[CANDIDATE].run.environment
