"""BN_add and BN_sub by size, and what runs on top of them: stock, the shim, and GMP."""

import argparse
from collections.abc import Sequence

from shimbench.data.config_names import DEFAULTS, STOCK, STOCK_AGAIN
from shimbench.data.model import Json, Metric, Run, Sample
from shimbench.measure import turns
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, sizes
from shimbench.measure.turns import METRIC, Turns
from shimbench.present import cells, describe, wording
from shimbench.present.figures.shapes import Curve, CurvePanel, Curves
from shimbench.present.summary import Estimate, Summary, Table
from shimbench.stats import Interval, contrasts
from shimbench.studies.addsub import cases as sections
from shimbench.studies.addsub import tables
from shimbench.studies.addsub.cases import FLOOR, GMP, OPERATIONS, Section
from shimbench.studies.addsub.cases import by_size as cases_of
from shimbench.system import assets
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
        for section in _timed(session.settings):
            _turns(session, section).prove(session, {"addsub"}, _configs(session, section))

    def measure(self, session: Session, round_: Round) -> list[Sample]:
        samples = [
            sample
            for section in round_.shuffled(_timed(session.settings))
            for sample in _turns(session, section).measure(
                session, round_, _configs(session, section)
            )
        ]
        if session.settings["full"] and round_.index == 0:  # exact, so once is enough
            counter = Turns(assets.probe("addsub"), sections.COUNTED.cases, repeats=1)
            counts = counter.measure(session, round_, _configs(session, sections.COUNTED))
            samples += [sample._replace(metric=tables.INSTRUCTIONS) for sample in counts]
        return samples

    def summarise(self, run: Run) -> Summary:
        bits = run.settings["bits"]
        cases = sections.both_operations(bits)
        present = describe.measured(run, cases[0], METRIC)
        pairs = [(config, STOCK) for config in present if config != STOCK]
        pairs += [(DEFAULTS, GMP)] if GMP in present else []
        means = {
            (config, baseline, operation): contrasts.speedup(
                run, config, cases_of(operation, bits), METRIC, baseline
            )
            for config, baseline in pairs
            for operation in OPERATIONS
        }
        span = f"{bits[0]:,} to {bits[-1]:,} bits" if len(bits) > 1 else f"{bits[0]:,} bits"
        add, sub = (wording.times(means[DEFAULTS, STOCK, operation]) for operation in OPERATIONS)
        headline = (
            f"Under the shim, BN_add runs at {add} the speed of stock. "
            f"BN_sub runs at {sub} (geometric means, {span})."
        )
        mean_rows = [
            [
                f"{run.label(config)} ÷ {run.label(baseline)}",
                *(cells.times(means[config, baseline, operation]) for operation in OPERATIONS),
            ]
            for config, baseline in pairs
        ]
        mean_estimates = [
            Estimate(config, f"{operation} mean", METRIC, ratio, baseline=baseline)
            for (config, baseline, operation), ratio in means.items()
        ]
        panels = [_panel(run, operation, present, bits) for operation in OPERATIONS]
        summary = Summary(
            headline,
            method="One process for each configuration, all pinned to one CPU, took turns of "
            f"{1000 * run.settings['seconds']:g} ms in random order, each after a warm-up. Calls "
            "are independent, on random operands of equal length, and results are checked. "
            "Ratios of the rounds' medians have Student's t intervals on their logarithms.",
            tables=[
                *(_by_size(run, operation, present) for operation in OPERATIONS),
                Table(f"Geometric means of speed, {span}", ["", *OPERATIONS], mean_rows),
            ],
            estimates=describe.estimates(run, run.cases(METRIC), METRIC) + mean_estimates,
            key_cases=[f"{operation} mean" for operation in OPERATIONS],
            warnings=describe.noise_warnings(run, cases, METRIC),
            figures={"": Curves(headline, panels, "Operand size (bits)", "Speed ÷ stock")},
        )
        if run.settings.get("full"):
            _add_full_sections(run, summary)
        return summary


def _add_full_sections(run: Run, summary: Summary) -> None:
    products = cases_of("BN_mul", sections.MULTIPLY_BITS)
    mean = contrasts.speedup(run, DEFAULTS, products, METRIC)
    summary.method += FULL_METHOD
    summary.estimates.append(Estimate(DEFAULTS, "BN_mul mean", METRIC, mean, baseline=STOCK))
    summary.estimates += describe.estimates(run, sections.COUNTED.cases, tables.INSTRUCTIONS)
    summary.tables += [
        table(run)
        for table in (
            tables.any_length,
            tables.callers,
            tables.instructions,
            tables.ripple,
            tables.large,
        )
    ]
    present = describe.measured(run, products[0], METRIC)
    summary.figures["mul"] = Curves(
        f"Under the shim, BN_mul runs at {wording.times(mean)} the speed of stock "
        "(geometric mean).",
        [_panel(run, "BN_mul", present, sections.MULTIPLY_BITS)],
        "Operand size (bits)",
        "Speed ÷ stock",
    )


def _timed(settings: Json) -> list[Section]:
    return sections.timed(settings["bits"], settings["full"])


def _configs(session: Session, section: Section) -> list[Config]:
    forced = sections.KERNELS in section.configs
    return [
        config
        for config in session.configs
        if config.name in section.configs or (forced and "SHIM_ADDSUB" in config.env)
    ]


def _turns(session: Session, section: Section) -> Turns:
    seconds = session.settings["seconds"] * section.turns_longer_by
    return Turns(assets.probe(section.probe), section.cases, seconds, warm_up=seconds / 2)


def _speedups(run: Run, config: str, operation: str, bits: Sequence[int]) -> dict[float, Interval]:
    cases = zip(bits, cases_of(operation, bits), strict=True)
    return {size: contrasts.speedup(run, config, case, METRIC) for size, case in cases}


def _panel(run: Run, operation: str, present: Sequence[str], bits: Sequence[int]) -> CurvePanel:
    curves = [
        Curve(config, run.label(config), _speedups(run, config, operation, bits))
        for config in present
        if config not in (STOCK, STOCK_AGAIN)
    ]
    return CurvePanel(operation, curves, noise=_speedups(run, STOCK_AGAIN, operation, bits))


def _by_size(run: Run, operation: str, present: Sequence[str]) -> Table:
    bits = run.settings["bits"]
    shown = [config for config in (DEFAULTS, GMP) if config in present]
    rows = [
        [
            f"{size:,} bits",
            cells.amount(contrasts.level(run, STOCK, case, METRIC)),
            *(cells.times(contrasts.speedup(run, config, case, METRIC)) for config in shown),
        ]
        for size, case in zip(bits, cases_of(operation, bits), strict=True)
    ]
    return Table(f"{operation}, speed ÷ stock", ["", "stock, ns", *map(run.label, shown)], rows)


STUDY = AddSub()
