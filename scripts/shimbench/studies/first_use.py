"""A key's first signature, where blinding is set up: by itself, and with a whole process."""

import argparse
from collections.abc import Iterator

from shimbench.data.config_names import FAST, FAST_OFF, OFF, ON, ON_INVERSE, STOCK_AGAIN
from shimbench.data.model import MAIN_BITS, Metric, Run, Sample
from shimbench.errors import MeasurementError
from shimbench.measure import hyperfine, key_files, turns
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, sizes
from shimbench.measure.turns import Turns
from shimbench.present import cells, wording
from shimbench.present.figures import scales
from shimbench.present.figures.rows import Mark, Rows, noise_band
from shimbench.present.four import Four
from shimbench.present.speeds import PAIRED, Speeds
from shimbench.present.summary import Summary, Table
from shimbench.system import children, speed_cases
from shimbench.system.configs import Config, Target

WALL_TIME = "wall_time"
SECONDS_PER_PROCESS = 0.01
"""Roughly; it only turns --seconds into a number of runs."""
SCOPES = {turns.METRIC: "signature alone", WALL_TIME: "whole process"}
BLINDED = {ON: "libcrypto's inverse", ON_INVERSE: "shim's inverse", FAST: "SHIM_FAST"}
UNBLINDED = {ON: OFF, ON_INVERSE: OFF, FAST: FAST_OFF}


def case_name(bits: int, metric: str = WALL_TIME) -> str:
    return f"{key_files.name(bits)} {'process' if metric == WALL_TIME else 'in-process'}"


class FirstUse(Study):
    question = "What do the switches do to one signature with a freshly loaded key?"

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        hyperfine.require()
        settings = {
            "bits": sizes(args.bits, [MAIN_BITS, 4096], speed_cases.SIZES),
            "runs": max(2, round((args.seconds or 0.05) / SECONDS_PER_PROCESS)),
        }
        metrics = {WALL_TIME: Metric("ms", "lower"), **turns.METRICS}
        fast = target.fast()
        unblinded = fast.variant(FAST_OFF, "blinding off, SHIM_FAST", SHIM_BLINDING="off")
        configs = [*target.standard(), target.inverse(), fast, unblinded]
        return Plan(configs, metrics, settings, rounds=100, time_limit=55, wall_clock="pinned")

    def prove(self, session: Session) -> None:
        (session.scratch / "message").write_text("shimbench\n")
        key_files.stage(session, session.settings["bits"])
        signatures = set()
        for config in session.configs:
            with session.proving(config, _exercised(config)) as env:
                command = _sign(session, config, session.settings["bits"][0])
                signatures.add(children.run(command, env).stdout)
        if len(signatures) > 1:
            raise MeasurementError("the configurations gave different signatures for one message")
        for config in session.configs:
            _turns(session).prove(session, _exercised(config), [config])

    def measure(self, session: Session, round_: Round) -> Iterator[Sample]:
        for bits in round_.shuffled(session.settings["bits"]):
            for config in round_.shuffled(session.configs):
                command = _sign(session, config, bits)
                times = hyperfine.times(session, round_, config, command, session.settings["runs"])
                yield Sample(config.name, case_name(bits), WALL_TIME, times)
        yield from _turns(session).measure(session, round_)

    def summarise(self, run: Run) -> Summary:
        main = run.main_bits
        blinded = {config: label for config, label in BLINDED.items() if config in run.configs}
        method = (
            "Signature alone: one process for each configuration, pinned to one CPU, took turns "
            "in random order; each loaded a key anew, untimed, and timed its first EVP_PKEY_sign "
            "in CPU time. Whole process: in each round, hyperfine timed openssl dgst -sign "
            f"{run.settings['runs']} times for each configuration. {PAIRED}"
        )
        summary = Summary("", method, key_cases=[case_name(main, metric) for metric in SCOPES])
        summary.notes.append("Whole-process times include loading the shim, where there is one.")
        rows, panels, said = [], {}, {}
        for metric, scope in SCOPES.items():
            four, marks = Four(run, metric), []
            titles = {
                case_name(bits, metric): f"RSA-{bits}, {scope}" for bits in run.settings["bits"]
            }
            for bits, case in zip(run.settings["bits"], titles, strict=True):
                # Unblinded's speed over blinded's is blinded's time over unblinded's.
                costs = {config: four.ratio(UNBLINDED[config], case, config) for config in blinded}
                rows.append([titles[case], *map(cells.times, costs.values())])
                noise = noise_band(four.ratio(STOCK_AGAIN, case))
                marks += [
                    Mark(f"RSA-{bits}", cost, c, noise, blinded[c]) for c, cost in costs.items()
                ]
                said[bits, metric] = [*map(wording.times, costs.values())]
            panels[scope.capitalize()] = marks
            summary.tables += four.tables(titles)
            summary.estimates += four.estimates(titles, [(UNBLINDED[c], c) for c in blinded])
            summary.estimates += four.effects(titles)
            summary.warnings += four.noise_warnings(titles)
            figure = four.figure(f"RSA-{main} {scope}", case_name(main, metric), titles)
            summary.figures["process" if metric == WALL_TIME else "signature"] = figure

        own, shims, *_ = said[main, turns.METRIC]
        title = (
            f"Blinded, a fresh RSA-{main} key's first signature takes {own} as long. "
            f"With the shim's inverse, {shims}."
        )
        summary.headline = (
            f"{title} A whole signing process takes {said[main, WALL_TIME][0]} as long."
        )
        if FAST in blinded:
            once = wording.finding(Speeds(run, WALL_TIME).ratio(FAST, case_name(main)))
            summary.headline += (
                f" A process that signs once, SHIM_FAST and SHIM_BLINDING=on against stock: {once}."
            )
        axis = "Time of a key's first use, blinded ÷ unblinded"
        summary.tables.insert(0, Table(axis, ["", *blinded.values()], rows))
        summary.figures = {"": Rows(title, panels, axis, True, scales.TIMES), **summary.figures}
        return summary


def _exercised(config: Config) -> set[str]:
    """Only blinding needs an inverse."""
    return {"blinding", "addsub", "modexp"} | (set() if config.name == FAST_OFF else {"inverse"})


def _turns(session: Session) -> Turns:
    cases = [case_name(bits, turns.METRIC) for bits in session.settings["bits"]]
    return Turns("first_use", cases, keyed=True)


def _sign(session: Session, config: Config, bits: int) -> list[str]:
    key, message = str(key_files.path(session, bits)), str(session.scratch / "message")
    return [str(config.openssl.program), "dgst", "-sha256", "-hex", "-sign", key, message]


STUDY = FirstUse()
