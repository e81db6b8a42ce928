"""One signature by a fresh `openssl` process: a key's first use, where blinding is set up."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from shimbench import analysis, children, hyperfine, openssl_speed
from shimbench.configs import Config, Target
from shimbench.errors import MeasurementError
from shimbench.figures.shapes import Differences
from shimbench.model import Metric, Run, Sample
from shimbench.session import Round, Session
from shimbench.study import Plan, Study, sizes
from shimbench.summary import Summary

WALL_TIME = "wall_time"
MAIN_BITS = 2048
SECONDS_PER_PROCESS = 0.01
"""Roughly; it only turns --seconds into a number of runs."""


def case_name(bits: int) -> str:
    return f"rsa{bits} process"


class FirstUse(Study):
    question = "What do the switches do to one signature with a freshly loaded key?"

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        hyperfine.require()
        settings = {
            "bits": sizes(args.bits, [MAIN_BITS, 4096], openssl_speed.SIZES),
            "runs": max(2, round((args.seconds or 0.05) / SECONDS_PER_PROCESS)),
        }
        metrics = {WALL_TIME: Metric("ms", "lower")}
        return Plan(target.standard(), metrics, settings, rounds=100, time_limit=120)

    def prove(self, session: Session) -> None:
        stock = session.configs[0]
        (session.scratch / "message").write_text("shimbench\n")
        for bits in session.settings["bits"]:
            options = ["-algorithm", "RSA", "-pkeyopt", f"rsa_keygen_bits:{bits}"]
            command = [str(stock.openssl.program), "genpkey", *options]
            key = children.run(command, stock.environment(), timeout=30 + bits / 8).stdout
            _key_file(session, bits).write_text(key)

        signatures = set()
        for config in session.configs:
            with session.proving(config, exercised={"blinding", "addsub"}) as env:
                command = _sign(session, config, session.settings["bits"][0])
                signatures.add(children.run(command, env).stdout)
        if len(signatures) > 1:
            raise MeasurementError("the configurations gave different signatures for one message")

    def measure(self, session: Session, round_: Round) -> Iterator[Sample]:
        for bits in round_.shuffled(session.settings["bits"]):
            for config in round_.shuffled(session.configs):
                command = _sign(session, config, bits)
                times = hyperfine.times(session, round_, config, command, session.settings["runs"])
                yield Sample(config.name, case_name(bits), WALL_TIME, times)

    def summarise(self, run: Run) -> Summary:
        bits = run.settings["bits"]
        main = MAIN_BITS if MAIN_BITS in bits else bits[0]
        titles = {case_name(size): f"RSA-{size}, whole process" for size in bits}
        cases = list(titles)
        subject = f"One-shot RSA-{main}"
        headline = analysis.effects_headline(run, subject, case_name(main), WALL_TIME)
        effects = analysis.effects(run, cases, WALL_TIME)
        panels = [analysis.panel(run, titles[case], case, WALL_TIME) for case in cases]
        return Summary(
            headline,
            method=f"In each round, hyperfine timed `openssl dgst -sign` {run.settings['runs']} "
            "times for each configuration, in random order on one CPU. Ratios of the rounds' "
            "medians have Student's t intervals on their logarithms.",
            tables=[
                *(analysis.against_stock(run, titles[case], case, WALL_TIME) for case in cases),
                analysis.effects_table(run, effects),
            ],
            estimates=analysis.estimates(run, cases, WALL_TIME) + effects,
            warnings=analysis.noise_warnings(run, cases, WALL_TIME),
            notes=["Times include starting the process, and loading the shim where there is one."],
            figures={"": Differences(headline, panels)},
        )


def _key_file(session: Session, bits: int) -> Path:
    return session.scratch / f"rsa{bits}.pem"


def _sign(session: Session, config: Config, bits: int) -> list[str]:
    key, message = str(_key_file(session, bits)), str(session.scratch / "message")
    return [str(config.openssl.program), "dgst", "-sha256", "-hex", "-sign", key, message]


STUDY = FirstUse()
