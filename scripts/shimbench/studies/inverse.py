"""BN_mod_inverse and BN_gcd by size: SHIM_INVERSE=on against stock."""

import argparse

from shimbench import analysis, assets, compare, turns, wording
from shimbench.configs import ON_INVERSE, STOCK, STOCK_AGAIN, Target
from shimbench.figures.shapes import Curve, CurvePanel, Curves
from shimbench.figures.times import duration
from shimbench.model import Run, Sample
from shimbench.session import Round, Session
from shimbench.stats import Interval
from shimbench.study import Plan, Study, sizes
from shimbench.summary import Summary, Table
from shimbench.turns import METRIC, Turns

FUNCTIONS = {"inverse": "BN_mod_inverse", "gcd": "BN_gcd"}
OPERANDS = {
    "inverse": ("full", "flagged", "limb", "65537", "65537-even", "3-even"),
    "gcd": ("full", "limb", "65537"),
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
MAIN_BITS = 2048
NEVER_SLOWER = 0.98


class Inverse(Study):
    question = "How fast are the shim's BN_mod_inverse and BN_gcd, by size, against stock?"

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        settings = {
            "bits": sizes(args.bits, DEFAULT_BITS, KNOWN_BITS),
            "seconds": args.seconds or 0.001,
        }
        configs = [*target.controls(), target.inverse().variant(ON_INVERSE, "shim's inverse")]
        return Plan(configs, turns.METRICS, settings, rounds=40, time_limit=40)

    def prove(self, session: Session) -> None:
        _turns(session).prove(session, exercised={"inverse"})

    def measure(self, session: Session, round_: Round) -> list[Sample]:
        return _turns(session).measure(session, round_)

    def summarise(self, run: Run) -> Summary:
        bits = run.settings["bits"]
        main = MAIN_BITS if MAIN_BITS in bits else bits[-1]
        cases = _cases(bits)
        ratios = {case: compare.speedup(run, ON_INVERSE, case, METRIC) for case in cases}
        inverse, gcd = (wording.times(ratios[f"{name} full {main}"]) for name in FUNCTIONS)
        headline = (
            f"At {main:,} bits the shim's BN_mod_inverse runs at {inverse} the speed of stock, and "
            f"its BN_gcd at {gcd}. {_weakest(ratios)}"
        )
        short = [case for case in cases if ratios[case].ends[0] < NEVER_SLOWER]
        panels = [_panel(run, name) for name in FUNCTIONS]
        return Summary(
            headline,
            method="One process for each configuration, all pinned to one CPU, took turns of at "
            f"least {1000 * run.settings['seconds']:g} ms in random order, each after a warm-up. "
            "Calls are BN_mod_inverse(a, m) and BN_gcd(a, m) for a random m, odd unless stated. "
            "They go round a pool of operands, new in every round, so that branch predictors do "
            "not learn one pair. Inverses are checked by multiplication, and GCDs against "
            "Euclid's algorithm. Ratios are paired by round, with Student's t intervals on their "
            "logarithms.",
            tables=[_table(run, name, operand) for name in FUNCTIONS for operand in OPERANDS[name]],
            estimates=analysis.estimates(run, cases, METRIC),
            warnings=analysis.noise_warnings(run, cases, METRIC),
            notes=[
                f"In {len(cases) - len(short)} of {len(cases)} cases the shim is never slower: the "
                f"interval's lower end is at least {NEVER_SLOWER}×."
                + (f" The others: {', '.join(short)}." if short else ""),
                "Stock inverts bit by bit where m is odd and at most 2,048 bits long, which is "
                "slow even for a short a. Elsewhere it divides, and a short a is soon done. "
                "Its BN_gcd always works at the longer operand's length.",
            ],
            figures={
                "": Curves(
                    headline, panels, "Size of m (bits)", "Speed ÷ stock (log scale)", log_y=True
                )
            },
        )


def _cases(bits: list[int]) -> list[str]:
    return [f"{name} {a} {size}" for name in FUNCTIONS for a in OPERANDS[name] for size in bits]


def _turns(session: Session) -> Turns:
    cases, seconds = _cases(session.settings["bits"]), session.settings["seconds"]
    return Turns(assets.probe("inverse"), cases, seconds, warm_up=0.0005, repeats=1)


def _weakest(ratios: dict[str, Interval]) -> str:
    case = min(ratios, key=lambda case: ratios[case].value)
    name, operand, bits = case.split()
    return (
        f"Its weakest case is {wording.times(ratios[case])}: {FUNCTIONS[name]} at "
        f"{int(bits):,} bits, {LABELS[operand]}."
    )


def _by_size(run: Run, config: str, name: str, operand: str) -> dict[float, Interval]:
    return {
        size: compare.speedup(run, config, f"{name} {operand} {size}", METRIC)
        for size in run.settings["bits"]
    }


def _panel(run: Run, name: str) -> CurvePanel:
    curves = [
        Curve(f"operand-{operand}", LABELS[operand], _by_size(run, ON_INVERSE, name, operand))
        for operand in OPERANDS[name]
    ]
    return CurvePanel(f"{FUNCTIONS[name]}(a, m)", curves, _by_size(run, STOCK_AGAIN, name, "full"))


def _table(run: Run, name: str, operand: str) -> Table:
    rows = [
        [
            f"{size:,} bits",
            *(
                duration(compare.level(run, config, f"{name} {operand} {size}", METRIC).value)
                for config in (STOCK, ON_INVERSE)
            ),
            wording.times(ratio),
        ]
        for size, ratio in _by_size(run, ON_INVERSE, name, operand).items()
    ]
    columns = ["m", "stock", run.label(ON_INVERSE), "speed ÷ stock"]
    return Table(f"{FUNCTIONS[name]}, {LABELS[operand]}", columns, rows)


STUDY = Inverse()
