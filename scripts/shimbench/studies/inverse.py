"""BN_mod_inverse, BN_gcd and BN_mod_word by size: SHIM_INVERSE=on against stock."""

import argparse

from shimbench.data.config_names import ON_INVERSE, STOCK, STOCK_AGAIN
from shimbench.data.key_sizes import main_size
from shimbench.data.model import Json, Run, Sample
from shimbench.measure import turns
from shimbench.measure.exponentiation import never_slower, weakest
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, sizes
from shimbench.measure.turns import METRIC, Turns
from shimbench.present import cells, describe, wording
from shimbench.present.figures.shapes import Curve, CurvePanel, Curves
from shimbench.present.summary import Summary, Table
from shimbench.stats import Interval, contrasts
from shimbench.system import assets
from shimbench.system.configs import Target

FUNCTIONS = {"inverse": "BN_mod_inverse", "gcd": "BN_gcd", "remainder": "BN_mod_word"}
OPERANDS = {
    "inverse": ("full", "flagged", "limb", "65537", "65537-even", "3-even"),
    "gcd": ("full", "limb", "65537"),
    "remainder": ("65537",),
}
LABELS = {
    "full": "a as long as m",
    "flagged": "a as long, BN_FLG_CONSTTIME",
    "limb": "a of one random limb",
    "65537": "a = 65537",
    "65537-even": "a = 65537, m even",
    "3-even": "a = 3, m even",
}
DEFAULT_BITS = [64 << doublings for doublings in range(9)]
KNOWN_BITS = range(64, 16_384 + 1, 64)


class Inverse(Study):
    question = "How fast are the shim's BN_mod_inverse and BN_gcd, by size, against stock?"

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        settings = {
            "bits": sizes(args.bits, DEFAULT_BITS, KNOWN_BITS),
            "seconds": args.seconds or 0.001,
            "functions": [*FUNCTIONS],
        }
        ours = target.inverse().variant(ON_INVERSE, "shim's inverse")
        configs = [*target.controls(), ours] + [
            ours.variant(f"inverse-{kernel}", f"{kernel} forced", SHIM_INVERSE=kernel)
            for kernel in target.kernels_of("inverse")
        ]
        return Plan(configs, turns.METRICS, settings, rounds=40, time_limit=40)

    def prove(self, session: Session) -> None:
        _turns(session).prove(session, exercised={"inverse"})
        reports = [proof.report for proof in session.run.proofs if proof.report]
        if not all(report["inverse"].get("remainder_calls") for report in reports):
            session.note("The shim served no BN_mod_word: those times are libcrypto's own.")

    def measure(self, session: Session, round_: Round) -> list[Sample]:
        return _turns(session).measure(session, round_)

    def summarise(self, run: Run) -> Summary:
        bits = run.settings["bits"]
        main = main_size(bits)
        cases, names = _cases(run.settings), _functions(run.settings)
        ratios = {case: contrasts.speedup(run, ON_INVERSE, case, METRIC) for case in cases}
        inverse, gcd = (wording.times(ratios[f"{name} full {main}"]) for name in names[:2])
        headline = (
            f"At {main:,} bits the shim's BN_mod_inverse runs at {inverse} the speed of stock, and "
            f"its BN_gcd at {gcd}. {_weakest(ratios, cases)}"
        )
        panels = [_panel(run, name) for name in names]
        return Summary(
            headline,
            method="One process for each configuration, all pinned to one CPU, took turns of at "
            f"least {1000 * run.settings['seconds']:g} ms in random order, each after a warm-up. "
            "In the calls, m is random, and odd unless stated. "
            "They go round a pool of operands, new in every round, so that branch predictors do "
            "not learn one pair. Inverses are checked by multiplication, GCDs against Euclid's "
            "algorithm, and remainders against BN_mod. "
            "Ratios are paired by round, with Student's t intervals on their "
            "logarithms. The weakest case's interval allows for its being picked from them all.",
            tables=[_table(run, name, operand) for name in names for operand in OPERANDS[name]],
            estimates=describe.estimates(run, list(cases), METRIC),
            warnings=describe.noise_warnings(run, list(cases), METRIC),
            notes=[
                never_slower("the shim", ratios),
                "Stock inverts bit by bit where m is odd and at most 2,048 bits long, which is "
                "slow even for a short a. Elsewhere it divides, and a short a is soon done. "
                "Its BN_gcd always works at the longer operand's length.",
            ],
            key_cases=[f"{name} full {main}" for name in names[:2]],
            figures={
                "": Curves(
                    headline, panels, "Size of m (bits)", "Speed ÷ stock (log scale)", log_y=True
                )
            },
        )


def _functions(settings: Json) -> list[str]:
    return list(settings.get("functions", ["inverse", "gcd"]))


def _cases(settings: Json) -> dict[str, str]:
    """Each with its description."""
    return {
        f"{name} {a} {size}": f"{FUNCTIONS[name]} at {size:,} bits, {LABELS[a]}"
        for name in _functions(settings)
        for a in OPERANDS[name]
        for size in settings["bits"]
    }


def _turns(session: Session) -> Turns:
    cases, seconds = list(_cases(session.settings)), session.settings["seconds"]
    return Turns(assets.probe("inverse"), cases, seconds, warm_up=0.0005, repeats=1)


def _weakest(ratios: dict[str, Interval], cases: dict[str, str]) -> str:
    case, lowest = weakest(ratios)
    return f"Its weakest case of {len(cases)} is {wording.times(lowest)}: {cases[case]}."


def _by_size(run: Run, config: str, name: str, operand: str) -> dict[float, Interval]:
    return {
        size: contrasts.speedup(run, config, f"{name} {operand} {size}", METRIC)
        for size in run.settings["bits"]
    }


def _panel(run: Run, name: str) -> CurvePanel:
    curves = [
        Curve(f"operand-{operand}", LABELS[operand], _by_size(run, ON_INVERSE, name, operand))
        for operand in OPERANDS[name]
    ]
    arguments = "m, a" if name == "remainder" else "a, m"
    noise = _by_size(run, STOCK_AGAIN, name, OPERANDS[name][0])
    return CurvePanel(f"{FUNCTIONS[name]}({arguments})", curves, noise)


def _table(run: Run, name: str, operand: str) -> Table:
    forced = [config for config in run.configs if config not in (STOCK, STOCK_AGAIN, ON_INVERSE)]
    by_kernel = [_by_size(run, config, name, operand) for config in forced]
    rows = [
        [
            f"{size:,} bits",
            *(
                cells.duration(
                    contrasts.level(run, config, f"{name} {operand} {size}", METRIC).value
                )
                for config in (STOCK, ON_INVERSE)
            ),
            cells.times(ratio),
            *(cells.times(ratios[size]) for ratios in by_kernel),
        ]
        for size, ratio in _by_size(run, ON_INVERSE, name, operand).items()
    ]
    columns = ["m", "stock", run.label(ON_INVERSE), "speed ÷ stock", *map(run.label, forced)]
    return Table(f"{FUNCTIONS[name]}, {LABELS[operand]}", columns, rows)


STUDY = Inverse()
