"""What constant time costs in OpenSSL, GMP and the shim, and whether it pays for blinding."""

import argparse
import dataclasses
import math

from shimbench import stats
from shimbench.data.config_names import EVERYTHING, ON_INVERSE, STOCK, STOCK_AGAIN
from shimbench.data.key_sizes import MAIN_BITS
from shimbench.data.model import Run, Sample
from shimbench.errors import InputError
from shimbench.measure import exponentiation, key_files, turns
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, sizes
from shimbench.measure.turns import METRIC, Turns
from shimbench.present import cells, describe
from shimbench.present.cells import Cell
from shimbench.present.figures.times import Pair, Pairs
from shimbench.present.summary import Estimate, Ratio, Summary, Table
from shimbench.present.wording import times
from shimbench.stats import Interval, contrasts
from shimbench.system import assets, ifma
from shimbench.system.configs import Target

GMP = "gmp"
MASKED = ifma.masked_name(STOCK)
STOCK_LABELS = {STOCK: "OpenSSL", MASKED: "OpenSSL, IFMA masked"}
OPERATIONS = {
    "add": (STOCK, GMP, EVERYTHING),
    "modular add": (STOCK, GMP),
    "multiply": (STOCK, GMP),
    "reduce": (STOCK, GMP),
    "modular multiply": (STOCK, GMP),
    "inverse": (STOCK, GMP, ON_INVERSE, EVERYTHING),
    "exponentiation": (STOCK, GMP, EVERYTHING),
    "two exponentiations": (STOCK, GMP),
    "DSA signing": (STOCK, EVERYTHING),
    "DSA parameters": (STOCK, EVERYTHING),
    "three-prime RSA": (STOCK, EVERYTHING),
}
"""The configurations that each is shown for. Two exponentiations also get every forced kernel."""
HEADINGS = {
    "DSA parameters": "DSA parameters, 1,024 bits",
    "three-prime RSA": "RSA decryption, three primes",
}
ROOT_PRIMES = ("2^254 + 79", "2^254 + 153", "P-224")
ROOT_ROWS = {"": "our root", ", with set-up": "our root, with set-up"}
CASES = [
    f"{timing} {operation}"
    for operation in (*OPERATIONS, "blinded RSA", "unblinded RSA")
    for timing in ("variable", "constant")
]
CASES += [f"variable root modulo {prime}" for prime in ROOT_PRIMES]
CASES += [f"constant root modulo {prime}{row}" for prime in ROOT_PRIMES for row in ROOT_ROWS]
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
    '"Everything on" is the switches of SHIM_FAST. With them, libcrypto keeps the '
    "exponentiations that SHIM_MODEXP=auto declines.",
]
WHOLE_OPERATION_NOTES = [
    "Variable-time DSA signing and three-prime decryption likewise replace the key's "
    "exponentiation; DSA keeps its blinding and its inverse. OpenSSL's own search for DSA "
    "parameters is variable-time only, so the probe searches with BN_check_prime, on the same "
    "candidates without and with BN_FLG_CONSTTIME. The search's length stays visible.",
    "Square roots set BN_mod_sqrt against our constant-time root, which is not in the shim, on "
    "random squares. BN_mod_sqrt sets up for its prime in every call. Ours has fixed-length "
    "arithmetic, and may keep its set-up. 2^254 + 79 is 3 mod 4, and the others are 1 mod 4; "
    "P-224's prime is the hard case, with 2^96 dividing p − 1.",
]


class ConstantTime(Study):
    question = "What does constant time cost, and does it pay for dropping blinding?"

    def plan(self, args: argparse.Namespace, target: Target) -> Plan:
        bits = sizes(args.bits, [MAIN_BITS], (1024, 2048))
        if len(bits) > 1:
            raise InputError("--bits: constant-time measures one size in a run: name one")
        size = str(bits[0])
        stock, again = (target.plain(c.name, c.label, size) for c in target.controls())
        configs = [stock, again, target.plain(GMP, "GMP", size, "gmp")]
        configs += [ifma.masked(stock)] if ifma.can_mask(stock) else []
        ours = [target.inverse().variant(ON_INVERSE, "shim's inverse"), target.everything()]
        ours += [exponentiation.alone(target, kernel) for kernel in target.kernels_of("modexp")]
        configs += [dataclasses.replace(config, args=(size, "shim")) for config in ours]
        settings = {"bits": bits, "seconds": args.seconds or 0.002}
        return Plan(configs, turns.METRICS, settings, rounds=40, time_limit=60)

    def prove(self, session: Session) -> None:
        (bits,) = session.settings["bits"]
        for primes in (2, 3):
            key_files.generate(session, bits, primes)
        exponentiation.stage_dsa_key(session, bits)
        exercised = {"blinding", "addsub", "inverse", "modexp"}
        _turns(session).prove(session, exercised, key_files.probe_configs(session))

    def measure(self, session: Session, round_: Round) -> list[Sample]:
        return _turns(session).measure(session, round_, key_files.probe_configs(session))

    def summarise(self, run: Run) -> Summary:
        (bits,) = run.settings["bits"]
        sides = _operations(run)
        rsa = f"RSA-{bits}, against blinded variable time"
        sides[rsa] = [
            _Side(run, config, RSA_BASELINE, case, f"{_label(run, config)}, {detail}")
            for config, case, detail in RSA_ROWS
            if config in run.configs
        ]
        headline = _headline(bits, sides, rsa)
        controls = [case for case in CASES if run.has(STOCK_AGAIN, case, METRIC)]
        rows = [
            side.row(f"RSA-{bits}" if heading == rsa else heading)
            for heading, group in sides.items()
            for side in group
        ]
        figure = Pairs(
            headline,
            {heading: [side.pair() for side in group] for heading, group in sides.items()},
            "Time for one operation (log scale)",
            "Constant ÷ variable time",
            key="Hollow: variable time; our rows repeat OpenSSL's. Filled: constant time. "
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
            estimates=describe.estimates(run, controls, METRIC)
            + [e for group in sides.values() for side in group for e in side.estimate()],
            warnings=describe.noise_warnings(run, controls, METRIC),
            notes=NOTES + WHOLE_OPERATION_NOTES * run.has(STOCK, CASES[-1], METRIC),
            figures={"": figure},
            key_cases=["constant exponentiation", "constant inverse", "constant unblinded RSA"],
        )


class _Side:
    """One configuration's constant-time case, against the variable-time case that it replaces."""

    def __init__(
        self, run: Run, config: str, variable: str, constant: str, label: str = ""
    ) -> None:
        self.config, self.case = config, constant
        self.baseline = config if run.has(config, variable, METRIC) else STOCK
        self.label = label or _label(run, config)
        self.variable = contrasts.level(run, self.baseline, variable, METRIC)
        self.constant: Interval | None = None
        self.cost: Interval | None = None
        if run.has(config, constant, METRIC):
            self.constant = contrasts.level(run, config, constant, METRIC)
            before = contrasts.by_round(run, self.baseline, variable, METRIC)
            after = contrasts.by_round(run, config, constant, METRIC)
            self.cost = stats.from_logs([math.log(after[i] / before[i]) for i in after])

    @property
    def remark(self) -> str:
        return times(self.cost) if self.cost else "none exported"

    def row(self, heading: str) -> list[Cell]:
        name, variable = f"{heading}: {self.label}", cells.duration(self.variable.value)
        if self.constant and self.cost:
            return [name, variable, cells.duration(self.constant.value), cells.times(self.cost)]
        return [name, variable, "", self.remark]

    def pair(self) -> Pair:
        return Pair(self.config, self.label, self.variable, self.constant, self.remark)

    def estimate(self) -> list[Estimate]:
        if not self.cost:
            return []
        return [
            Estimate(self.config, self.case, METRIC, self.cost, Ratio.CONSTANT_TIME, self.baseline)
        ]


def _label(run: Run, config: str) -> str:
    return STOCK_LABELS.get(config) or run.label(config)


def _operations(run: Run) -> dict[str, list[_Side]]:
    """Those that the run has, by heading."""
    sides = {}
    for operation, configs in OPERATIONS.items():
        forced = exponentiation.forced(run) if operation == "two exponentiations" else []
        cases = f"variable {operation}", f"constant {operation}"
        sides[HEADINGS.get(operation, operation[0].upper() + operation[1:])] = [
            _Side(run, config, *cases)
            for config in (*configs, *forced)
            if any(run.has(config, case, METRIC) for case in cases)
        ]
    for prime in ROOT_PRIMES:
        case = f"root modulo {prime}"
        sides[f"Square root, {prime}"] = [
            _Side(run, STOCK, f"variable {case}", f"constant {case}{row}", label)
            for row, label in ROOT_ROWS.items()
            if run.has(STOCK, f"variable {case}", METRIC)
        ]
    return {heading: group for heading, group in sides.items() if group}


def _turns(session: Session) -> Turns:
    return Turns(assets.probe("constant_time"), CASES, session.settings["seconds"], repeats=1)


def _headline(bits: int, sides: dict[str, list[_Side]], rsa: str) -> str:
    costs = [(s.cost, h, s) for h in sides if h != rsa for s in sides[h] if s.cost]
    highest, operation, dearest = max(costs, key=lambda cost: cost[0].value)
    unblinded = [side for side in sides[rsa] if side.case == "constant unblinded RSA"]
    masked = "".join(f", or {side.remark} with IFMA masked" for side in unblinded[1:])
    return (
        f"At {bits:,} bits, OpenSSL's exponentiation takes {sides['Exponentiation'][0].remark} as "
        f"long in constant time; the highest cost is {dearest.label}'s {operation.lower()}, at "
        f"{times(highest.among(len(costs)))}. Unblinded constant-time RSA takes "
        f"{unblinded[0].remark} as long as blinded variable-time RSA{masked}."
    )


STUDY = ConstantTime()
