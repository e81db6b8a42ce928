"""BN_add and BN_sub by size: stock, the shim's choice, each kernel forced, and GMP."""

import argparse
from collections.abc import Sequence

from shimbench import analysis, assets, compare, turns, wording
from shimbench.configs import DEFAULTS, STOCK, STOCK_AGAIN, Target
from shimbench.figures.shapes import Curve, CurvePanel, Curves
from shimbench.model import Run, Sample
from shimbench.session import Round, Session
from shimbench.stats import Interval
from shimbench.study import Plan, Study, sizes
from shimbench.summary import Estimate, Summary, Table
from shimbench.turns import METRIC, Turns

GMP = "gmp"
OPERATIONS = ("BN_add", "BN_sub")
DEFAULT_BITS = [256 << doublings for doublings in range(9)]
KNOWN_BITS = range(64, (1 << 20) + 1, 64)


def cases_of(operation: str, bits: Sequence[int]) -> list[str]:
    return [f"{operation} {size}" for size in bits]


class AddSub(Study):
    question = "How fast are BN_add and BN_sub, by size, against stock and GMP?"

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        settings = {
            "bits": sizes(args.bits, DEFAULT_BITS, KNOWN_BITS),
            "seconds": args.seconds or 0.001,
        }
        configs = [
            *target.controls(),
            target.shimmed(DEFAULTS, "shim, auto"),
            *(target.shimmed(kernel, kernel, SHIM_ADDSUB=kernel) for kernel in target.kernels),
            target.plain(GMP, "GMP", "gmp"),
        ]
        return Plan(configs, turns.METRICS, settings, rounds=40, time_limit=120)

    def prove(self, session: Session) -> None:
        _turns(session).prove(session, exercised={"addsub"})

    def measure(self, session: Session, round_: Round) -> list[Sample]:
        return _turns(session).measure(session, round_)

    def summarise(self, run: Run) -> Summary:
        bits = run.settings["bits"]
        cases = [case for operation in OPERATIONS for case in cases_of(operation, bits)]
        present = analysis.measured(run, cases[0], METRIC)
        pairs = [(config, STOCK) for config in present if config != STOCK]
        pairs += [(DEFAULTS, GMP)] if GMP in present else []
        means = {
            (config, baseline, operation): compare.speedup(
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
                *(wording.times(means[config, baseline, operation]) for operation in OPERATIONS),
            ]
            for config, baseline in pairs
        ]
        mean_estimates = [
            Estimate(config, f"{operation} mean", METRIC, ratio, baseline=baseline)
            for (config, baseline, operation), ratio in means.items()
        ]
        panels = [_panel(run, operation, present) for operation in OPERATIONS]
        return Summary(
            headline,
            method="One process for each configuration, all pinned to one CPU, took turns of "
            f"{1000 * run.settings['seconds']:g} ms in random order, each after a warm-up. Calls "
            "are independent, on random operands of equal length, and results are checked. "
            "Ratios of the rounds' medians have Student's t intervals on their logarithms.",
            tables=[
                *(_by_size(run, operation, present) for operation in OPERATIONS),
                Table(f"Geometric means of speed, {span}", ["", *OPERATIONS], mean_rows),
            ],
            estimates=analysis.estimates(run, cases, METRIC) + mean_estimates,
            warnings=analysis.noise_warnings(run, cases, METRIC),
            figures={"": Curves(headline, panels, "Operand size (bits)", "Speed ÷ stock")},
        )


def _turns(session: Session) -> Turns:
    bits, seconds = session.settings["bits"], session.settings["seconds"]
    cases = [case for operation in OPERATIONS for case in cases_of(operation, bits)]
    return Turns(assets.probe("addsub"), cases, seconds)


def _speedups(run: Run, config: str, operation: str) -> dict[float, Interval]:
    bits = run.settings["bits"]
    cases = zip(bits, cases_of(operation, bits), strict=True)
    return {size: compare.speedup(run, config, case, METRIC) for size, case in cases}


def _panel(run: Run, operation: str, present: Sequence[str]) -> CurvePanel:
    curves = [
        Curve(config, run.label(config), _speedups(run, config, operation))
        for config in present
        if config not in (STOCK, STOCK_AGAIN)
    ]
    return CurvePanel(operation, curves, noise=_speedups(run, STOCK_AGAIN, operation))


def _by_size(run: Run, operation: str, present: Sequence[str]) -> Table:
    bits = run.settings["bits"]
    shown = [config for config in (DEFAULTS, GMP) if config in present]
    rows = [
        [
            f"{size:,} bits",
            wording.amount(compare.level(run, STOCK, case, METRIC)),
            *(wording.times(compare.speedup(run, config, case, METRIC)) for config in shown),
        ]
        for size, case in zip(bits, cases_of(operation, bits), strict=True)
    ]
    return Table(f"{operation}, speed ÷ stock", ["", "stock, ns", *map(run.label, shown)], rows)


STUDY = AddSub()
