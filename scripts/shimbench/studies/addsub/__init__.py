"""BN_add and BN_sub by size, and what runs on top of them: stock, the shim, and GMP."""

import argparse
from collections.abc import Sequence

from shimbench.data.config_names import DEFAULTS, STOCK, STOCK_AGAIN
from shimbench.data.model import Metric, Run, Sample
from shimbench.measure import turns
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, sizes
from shimbench.measure.turns import METRIC, Turns
from shimbench.present import wording
from shimbench.present.figures.curves import Curves
from shimbench.present.speeds import PAIRED, Speeds
from shimbench.present.summary import Estimate, Summary
from shimbench.studies.addsub import cases as sections
from shimbench.studies.addsub import tables
from shimbench.studies.addsub.cases import FLOOR, GMP, OPERATIONS, Section
from shimbench.studies.addsub.cases import by_size as cases_of
from shimbench.system.configs import Config, Target

DEFAULT_BITS = [256 << doublings for doublings in range(9)]
KNOWN_BITS = range(64, (1 << 20) + 1, 64)


FULL_METHOD = (
    " Instructions were counted by single-stepping one call, with the probe's loop around it. "
    "The scalar neighbour is a chain of 20,000 multiplications after each 8,192-bit BN_add. No "
    "timed addition or subtraction allocated memory."
)


class AddSub(Study):
    question = "How fast are BN_add and BN_sub, by size, against stock and GMP?"
    short_run = ("--basic",)

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--basic", action="store_true", help="speed by size only, which --bits implies"
        )

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        settings = {
            "bits": sizes(args.bits, DEFAULT_BITS, KNOWN_BITS),
            "seconds": args.seconds or 0.001,
            "full": not (args.basic or args.bits),
        }
        configs = [
            *target.controls(),
            target.shimmed(DEFAULTS, "shim, auto"),
            *(target.shimmed(kernel, kernel, SHIM_ADDSUB=kernel) for kernel in target.kernels),
            target.plain(GMP, "GMP", "gmp"),
            target.plain(FLOOR, "XOR, no carries", "floor"),
        ]
        metrics = turns.METRICS | {tables.INSTRUCTIONS: Metric("instructions", "lower")}
        return Plan(configs, metrics, settings, rounds=40, time_limit=300)

    def prove(self, session: Session) -> None:
        for section in sections.timed(session.settings):
            _turns(session, section).prove(session, {"addsub"}, _configs(session, section))

    def measure(self, session: Session, round_: Round) -> list[Sample]:
        samples = [
            sample
            for section in round_.shuffled(sections.timed(session.settings))
            for sample in _turns(session, section).measure(
                session, round_, _configs(session, section)
            )
        ]
        if session.settings["full"] and round_.index == 0:  # exact, so once is enough
            counter = Turns("addsub", sections.COUNTED.cases, repeats=1)
            counts = counter.measure(session, round_, _configs(session, sections.COUNTED))
            samples += [sample._replace(metric=tables.INSTRUCTIONS) for sample in counts]
        return samples

    def summarise(self, run: Run) -> Summary:
        speeds, bits = Speeds(run, METRIC), run.settings["bits"]
        cases = sections.both_operations(bits)
        sides = speeds.sides(cases[0])
        pairs = [(side, STOCK) for side in sides] + [(DEFAULTS, GMP)] * (GMP in sides)
        groups = {tuple(cases_of(operation, bits)): operation for operation in OPERATIONS}
        means = [
            Estimate(
                config, f"{name} mean", METRIC, speeds.ratio(config, group, other), baseline=other
            )
            for config, other in pairs
            for group, name in groups.items()
        ]
        span = f"{bits[0]:,} to {bits[-1]:,} bits" if len(bits) > 1 else f"{bits[0]:,} bits"
        add, sub = (wording.times(speeds.ratio(DEFAULTS, group)) for group in groups)
        headline = (
            f"Under the shim, BN_add runs at {add} the speed of stock. "
            f"BN_sub runs at {sub} (geometric means, {span})."
        )
        summary = Summary(
            headline,
            f"{turns.method(run.settings['seconds'])} Calls are independent, on random operands "
            f"of equal length, and results are checked. {PAIRED}",
            [tables.by_size(speeds, operation, bits, [DEFAULTS, GMP]) for operation in OPERATIONS],
            speeds.estimates(run.cases(METRIC)) + means,
            speeds.noise_warnings(cases),
            figures={"": _figure(speeds, headline, OPERATIONS, bits)},
            key_cases=[f"{operation} mean" for operation in OPERATIONS],
        )
        summary.tables.append(speeds.grid(f"Geometric means of speed, {span}", groups, pairs))
        if run.settings["full"]:
            mean = speeds.ratio(DEFAULTS, cases_of("BN_mul", sections.MULTIPLY_BITS))
            summary.method += FULL_METHOD
            summary.estimates.append(
                Estimate(DEFAULTS, "BN_mul mean", METRIC, mean, baseline=STOCK)
            )
            summary.estimates += Speeds(run, tables.INSTRUCTIONS).estimates(sections.COUNTED.cases)
            summary.tables += tables.of_the_full_study(speeds)
            title = (
                f"Under the shim, BN_mul's geometric mean speed is {wording.times(mean)} stock's."
            )
            summary.figures["mul"] = _figure(speeds, title, ["BN_mul"], sections.MULTIPLY_BITS)
        return summary


def _configs(session: Session, section: Section) -> list[Config]:
    forced = sections.KERNELS in section.configs
    return [
        config
        for config in session.configs
        if config.name in section.configs or (forced and "SHIM_ADDSUB" in config.env)
    ]


def _turns(session: Session, section: Section) -> Turns:
    seconds = session.settings["seconds"] * section.turns_longer_by
    return Turns(section.probe, section.cases, seconds, warm_up=seconds / 2)


def _figure(speeds: Speeds, title: str, operations: Sequence[str], bits: Sequence[int]) -> Curves:
    panels = {}
    for operation in operations:
        cases = dict(zip(bits, cases_of(operation, bits), strict=True))
        sides = [side for side in speeds.sides(cases[bits[0]]) if side != STOCK_AGAIN]
        panels[operation] = [speeds.curve(side, cases) for side in sides]
    return Curves(title, panels, "Operand size (bits)", "Speed against stock")


STUDY = AddSub()
