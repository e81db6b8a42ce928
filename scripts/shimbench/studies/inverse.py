"""BN_mod_inverse, BN_gcd and BN_mod_word by size: SHIM_INVERSE=on against stock."""

import argparse
from dataclasses import replace

from shimbench.data.config_names import ON_INVERSE, STOCK_AGAIN
from shimbench.data.model import Json, Run, Sample
from shimbench.measure import turns
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, sizes
from shimbench.measure.turns import METRIC, Turns
from shimbench.present import wording
from shimbench.present.figures.curves import Curve, Curves
from shimbench.present.speeds import PAIRED, Speeds
from shimbench.present.summary import Summary
from shimbench.stats import weakest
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
        ours = target.inverse("shim's inverse")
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
        speeds, main, cases = Speeds(run, METRIC), run.main_bits, _cases(run.settings)
        ratios = {case: speeds.ratio(ON_INVERSE, case) for case in cases}
        key_cases = [f"{name} full {main}" for name in ("inverse", "gcd")]
        inverse, gcd = (wording.times(ratios[case]) for case in key_cases)
        title = (
            f"At {main:,} bits the shim's BN_mod_inverse runs at {inverse} the speed of stock, and "
            f"its BN_gcd at {gcd}."
        )
        tables = []
        panels: dict[str, list[Curve]] = {}
        sides = [side for side in speeds.sides(key_cases[0]) if side != STOCK_AGAIN]
        for name in run.settings["functions"]:
            curves = panels[f"{FUNCTIONS[name]}({'m, a' if name == 'remainder' else 'a, m'})"] = []
            for a in OPERANDS[name]:
                by_size = {bits: f"{name} {a} {bits}" for bits in run.settings["bits"]}
                rows = {case: f"m of {bits:,} bits" for bits, case in by_size.items()}
                tables.append(speeds.grid(f"{FUNCTIONS[name]}, {LABELS[a]}", rows, sides).turned)
                curve = speeds.curve(ON_INVERSE, by_size)
                curves.append(replace(curve, config=f"operand-{a}", label=LABELS[a]))
        case, lowest = weakest(ratios)
        return Summary(
            f"{title} Its weakest case of {len(cases)} is {wording.times(lowest)}: {cases[case]}.",
            f"{turns.method(run.settings['seconds'])} In the calls, m is random, and odd unless "
            "stated. They go round a pool of operands, new in every round, so that branch "
            "predictors do not learn one pair. Inverses are checked by multiplication, GCDs "
            f"against Euclid's algorithm, and remainders against BN_mod. {PAIRED} The weakest "
            "case's interval allows for its being picked from them all.",
            tables,
            speeds.estimates(cases),
            speeds.noise_warnings(cases),
            notes=[
                wording.never_slower("the shim", ratios),
                "Stock inverts bit by bit where m is odd and at most 2,048 bits long, which is "
                "slow even for a short a. Elsewhere it divides, and a short a is soon done. "
                "Its BN_gcd always works at the longer operand's length.",
            ],
            figures={"": Curves(title, panels, "Size of m (bits)", "Speed against stock")},
            key_cases=key_cases,
        )


def _cases(settings: Json) -> dict[str, str]:
    """Each with its description."""
    return {
        f"{name} {a} {size}": f"{FUNCTIONS[name]} at {size:,} bits, {LABELS[a]}"
        for name in settings["functions"]
        for a in OPERANDS[name]
        for size in settings["bits"]
    }


def _turns(session: Session) -> Turns:
    cases, seconds = list(_cases(session.settings)), session.settings["seconds"]
    return Turns("inverse", cases, seconds, warm_up=0.0005, repeats=1)


STUDY = Inverse()
