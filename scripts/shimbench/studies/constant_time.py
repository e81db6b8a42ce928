"""What constant time costs in OpenSSL, GMP and the shim, and whether it pays for blinding."""

import argparse
import dataclasses
import math

from shimbench import analysis, assets, compare, ifma, peers, stats, turns
from shimbench.configs import EVERYTHING, ON_INVERSE, STOCK, STOCK_AGAIN, Target
from shimbench.errors import InputError
from shimbench.figures.times import Pair, Pairs, duration
from shimbench.model import Run, Sample
from shimbench.session import Round, Session
from shimbench.stats import Interval
from shimbench.studies import modexp
from shimbench.study import Plan, Study, sizes
from shimbench.summary import Estimate, Summary, Table
from shimbench.turns import METRIC, Turns
from shimbench.wording import times

GMP = "gmp"
MASKED = ifma.masked_name(STOCK)
OPERATIONS = {
    "add": (STOCK, GMP, EVERYTHING),
    "modular add": (STOCK, GMP),
    "multiply": (STOCK, GMP),
    "reduce": (STOCK, GMP),
    "modular multiply": (STOCK, GMP),
    "inverse": (STOCK, GMP, ON_INVERSE, EVERYTHING),
    "exponentiation": (STOCK, GMP),
    "two exponentiations": (STOCK, GMP, modexp.FORCED),
}
"""The configurations that each is shown for: the shim's only where its kernel is sure to run."""
CASES = [
    f"{timing} {operation}"
    for operation in (*OPERATIONS, "blinded RSA", "unblinded RSA")
    for timing in ("variable", "constant")
]
RSA_BASELINE = "variable blinded RSA"
RSA_ROWS = (
    (STOCK, "constant unblinded RSA", "unblinded"),
    (STOCK, "constant blinded RSA", "blinded (as shipped)"),
    (MASKED, "constant unblinded RSA", "unblinded"),
    (MASKED, "constant blinded RSA", "blinded"),
    (ON_INVERSE, "constant blinded RSA", "blinded"),
    (EVERYTHING, "constant blinded RSA", "blinded"),
)
NOTES = [
    "OpenSSL, variable against constant time. Add: BN_add, BN_uadd, which share one loop. Modular "
    "add: BN_uadd and a conditional BN_usub, BN_mod_add_quick. Multiply: BN_mul; no constant-time "
    "one is exported. Reduce, from twice the length: BN_mod, BN_from_montgomery with "
    "BN_to_montgomery. Modular multiply: BN_mod_mul, BN_mod_mul_montgomery with one operand "
    "already converted. Inverse: BN_mod_inverse without and with BN_FLG_CONSTTIME. "
    "Exponentiation: BN_mod_exp_mont, BN_mod_exp_mont_consttime and its _x2. Montgomery set-up "
    "is not timed. Where the two sides are different algorithms, constant time can be the faster.",
    "OpenSSL's constant-time side is the nearest that it exports, not a guarantee: results are "
    "trimmed, and the flagged inverse is still Euclid's loop, whose length depends on its input.",
    "GMP: mpz_add, mpz_mul, mpz_mod, mpz_invert and mpz_powm, against mpn_add_n, mpn_cnd_add_n, "
    "mpn_sec_mul, mpn_sec_div_r, mpn_sec_invert and mpn_sec_powm.",
    "Variable-time RSA is libcrypto's older CRT code with BN_mod_exp_mont on unflagged operands, "
    "chosen inside the probe. Only the constant-time code can use IFMA. This compares speed, and "
    "says nothing about whether OpenSSL is safe without blinding.",
    "With everything on, RSA keeps libcrypto's exponentiation wherever SHIM_MODEXP=auto finds that "
    "faster, as is usual with IFMA.",
]


class ConstantTime(Study):
    question = "What does constant time cost, and does it pay for dropping blinding?"

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        bits = sizes(args.bits, [2048], (1024, 2048))
        if len(bits) > 1:
            raise InputError("--bits: constant-time measures one size in a run: name one")
        size = str(bits[0])
        stock, again = (target.plain(c.name, c.label, size) for c in target.controls())
        configs = [stock, again, target.plain(GMP, "GMP", size, "gmp")]
        configs += [ifma.masked(stock)] if ifma.can_mask(stock) else []
        ours = [target.inverse().variant(ON_INVERSE, "shim's inverse"), target.everything()]
        ours += [modexp.shimmed(target, "avx512")] if "avx512" in target.kernels else []
        configs += [dataclasses.replace(config, args=(size, "shim")) for config in ours]
        settings = {"bits": bits, "seconds": args.seconds or 0.002}
        return Plan(configs, turns.METRICS, settings, rounds=40, time_limit=60)

    def prove(self, session: Session) -> None:
        peers.stage_keys(session, session.settings["bits"])
        exercised = {"blinding", "addsub", "inverse", "modexp"}
        _turns(session).prove(session, exercised, peers.staged(session))

    def measure(self, session: Session, round_: Round) -> list[Sample]:
        return _turns(session).measure(session, round_, peers.staged(session))

    def summarise(self, run: Run) -> Summary:
        (bits,) = run.settings["bits"]
        sides = {
            operation.capitalize(): [
                _Side(run, config, f"variable {operation}", f"constant {operation}")
                for config in configs
                if config in run.configs and (config != GMP or run.has(GMP, CASES[0], METRIC))
            ]
            for operation, configs in OPERATIONS.items()
        }
        rsa = f"RSA-{bits}, against blinded variable time"
        sides[rsa] = [
            _Side(run, config, RSA_BASELINE, case, detail)
            for config, case, detail in RSA_ROWS
            if config in run.configs
        ]
        headline = _headline(bits, sides, rsa)
        controls = [case for case in CASES if run.has(STOCK_AGAIN, case, METRIC)]
        rows = [side.cells(heading) for heading, group in sides.items() for side in group]
        figure = Pairs(
            headline,
            {heading: [side.pair() for side in group] for heading, group in sides.items()},
            "Time for one operation (log scale)",
            "Constant ÷ variable time",
            key="Hollow: variable time; the shim's rows repeat OpenSSL's. Filled: constant time. "
            "Brackets: 95% confidence intervals.",
        )
        return Summary(
            headline,
            method="One process for each configuration, all pinned to one CPU, took turns of at "
            f"least {1000 * run.settings['seconds']:g} ms in random order, each after a warm-up. "
            "Calls go round 16 sets of random operands below one odd modulus, and RSA turns cover "
            "whole blinding cycles of 32 signatures. Results are checked. The probe observes "
            "whether a key draws randomness for blinding, and which exponentiation it calls. "
            "Ratios are of time, so above 1 constant time costs more; they are paired by round, "
            "with Student's t intervals on their logarithms. The shim's constant-time kernels are "
            "set against stock OpenSSL's variable time.",
            tables=[
                Table(
                    f"Time for one operation at {bits:,} bits",
                    ["", "variable", "constant", "constant ÷ variable"],
                    rows,
                )
            ],
            estimates=analysis.estimates(run, controls, METRIC)
            + [e for group in sides.values() for side in group for e in side.estimate()],
            warnings=analysis.noise_warnings(run, controls, METRIC),
            notes=NOTES,
            figures={"": figure},
        )


class _Side:
    """One configuration's constant-time case, against the variable-time case that it replaces."""

    def __init__(
        self, run: Run, config: str, variable: str, constant: str, detail: str = ""
    ) -> None:
        self.config, self.case = config, constant
        self.baseline = config if run.has(config, variable, METRIC) else STOCK
        label = run.label(config).replace("stock", "OpenSSL")
        self.label = f"{label}, {detail}" if detail else label
        self.variable = compare.level(run, self.baseline, variable, METRIC)
        self.constant: Interval | None = None
        self.cost: Interval | None = None
        if run.has(config, constant, METRIC):
            self.constant = compare.level(run, config, constant, METRIC)
            before = compare.by_round(run, self.baseline, variable, METRIC)
            after = compare.by_round(run, config, constant, METRIC)
            self.cost = stats.from_logs([math.log(after[i] / before[i]) for i in after])

    @property
    def remark(self) -> str:
        return times(self.cost) if self.cost else "none exported"

    def cells(self, heading: str) -> list[str]:
        constant = duration(self.constant.value) if self.constant else ""
        name = f"{heading.partition(',')[0]}: {self.label}"
        return [name, duration(self.variable.value), constant, self.remark]

    def pair(self) -> Pair:
        return Pair(self.config, self.label, self.variable, self.constant, self.remark)

    def estimate(self) -> list[Estimate]:
        if not self.cost:
            return []
        unit = "constant ÷ variable time"
        return [Estimate(self.config, self.case, METRIC, self.cost, unit, self.baseline)]


def _turns(session: Session) -> Turns:
    return Turns(assets.probe("constant_time"), CASES, session.settings["seconds"], repeats=1)


def _headline(bits: int, sides: dict[str, list[_Side]], rsa: str) -> str:
    costs = [(s.cost.value, h, s) for h in sides if h != rsa for s in sides[h] if s.cost]
    _, operation, dearest = max(costs, key=lambda cost: cost[0])
    unblinded = [side for side in sides[rsa] if side.case == "constant unblinded RSA"]
    masked = "".join(f", or {side.remark} with IFMA masked" for side in unblinded[1:])
    return (
        f"At {bits:,} bits, OpenSSL's exponentiation takes {sides['Exponentiation'][0].remark} as "
        f"long in constant time; the highest cost is {dearest.label}'s {operation.lower()}, at "
        f"{dearest.remark}. Unblinded constant-time RSA takes {unblinded[0].remark} as long as "
        f"blinded variable-time RSA{masked}."
    )


STUDY = ConstantTime()
