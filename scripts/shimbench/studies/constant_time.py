"""What constant time costs in OpenSSL, GMP and the shim, and whether it pays for blinding."""

import argparse
import dataclasses
import itertools
from collections.abc import Iterator

from shimbench import stats
from shimbench.data.config_names import FAST, ON_INVERSE, STOCK, STOCK_AGAIN
from shimbench.data.model import MAIN_BITS, Run, Sample
from shimbench.measure import exponentiation, key_files, proof, turns
from shimbench.measure.session import Round, Session
from shimbench.measure.study import Plan, Study, sizes
from shimbench.measure.turns import METRIC, Turns
from shimbench.present import cells
from shimbench.present.cells import Cell
from shimbench.present.figures import scales
from shimbench.present.figures.rows import Mark, Rows
from shimbench.present.speeds import PAIRED, Speeds
from shimbench.present.summary import Estimate, Ratio, Summary, Table
from shimbench.present.wording import times
from shimbench.stats import Interval
from shimbench.system import ifma
from shimbench.system.configs import Target

GMP = "gmp"
MASKED = ifma.masked_name(STOCK)
STOCK_LABELS = {STOCK: "OpenSSL", MASKED: "OpenSSL, IFMA masked"}
OPERATIONS = {
    "add": (STOCK, GMP, FAST),
    "modular add": (STOCK, GMP),
    "multiply": (STOCK, GMP),
    "reduce": (STOCK, GMP),
    "modular multiply": (STOCK, GMP),
    "inverse": (STOCK, GMP, ON_INVERSE, FAST),
    "exponentiation": (STOCK, GMP, FAST),
    "two exponentiations": (STOCK, GMP),
    "DSA signing": (STOCK, FAST),
    "DSA parameters": (STOCK, FAST),
    "three-prime RSA": (STOCK, FAST),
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
    (FAST, "constant blinded RSA", "blinded"),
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
    "Under SHIM_FAST, libcrypto keeps the exponentiations that SHIM_MODEXP=auto declines.",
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
        bits = sizes(args.bits, [MAIN_BITS], (1024, 2048), most=1)
        size = str(bits[0])
        stock, again = (target.plain(c.name, c.label, size) for c in target.controls())
        configs = [stock, again, target.plain(GMP, "GMP", size, "gmp")]
        configs += [ifma.masked(stock)] if ifma.can_mask(stock) else []
        ours = [target.inverse("shim's inverse"), target.fast("SHIM_FAST")]
        ours += [exponentiation.alone(target, kernel) for kernel in target.kernels_of("modexp")]
        configs += [dataclasses.replace(config, args=(size, "shim")) for config in ours]
        settings = {"bits": bits, "seconds": args.seconds or 0.002}
        return Plan(configs, turns.METRICS, settings, rounds=40, time_limit=60)

    def prove(self, session: Session) -> None:
        (bits,) = session.settings["bits"]
        for primes in (2, 3):
            key_files.generate(session, bits, primes)
        key_files.stage_dsa(session, bits)
        _turns(session).prove(session, proof.EVERY_SWITCH)

    def measure(self, session: Session, round_: Round) -> list[Sample]:
        return _turns(session).measure(session, round_)

    def summarise(self, run: Run) -> Summary:
        speeds, bits = Speeds(run, METRIC), run.main_bits
        operations = [*_operations(speeds)]
        heading = f"RSA-{bits}, against blinded variable time"
        rsa = [
            _Side.of(
                speeds, heading, config, RSA_BASELINE, case, f"{_label(run, config)}, {detail}"
            )
            for config, case, detail in RSA_ROWS
            if config in run.configs
        ]
        costs = {side: side.cost for side in operations if side.cost}
        dearest = max(costs, key=lambda side: costs[side].value)
        own = next(side for side in operations if side.case == "constant exponentiation")
        unblinded, *masked = (side.remark for side in rsa if side.case == "constant unblinded RSA")
        sides = operations + rsa
        controls = [case for case in CASES if speeds.has(STOCK_AGAIN, case)]
        key = (
            "Hollow: variable time; our rows repeat OpenSSL's. Filled: constant time. "
            "Numbers: constant ÷ variable time, with 95% confidence intervals."
        )
        title = (
            f"Constant time makes OpenSSL's {bits:,}-bit exponentiation take {own.remark} as long. "
            f"Unblinded, RSA takes {unblinded} as long as blinded in variable time."
        )
        marks = {"": [side.mark for side in sides]}
        columns = ["", "variable", "constant", "constant ÷ variable"]
        return Summary(
            f"At {bits:,} bits, OpenSSL's exponentiation takes {own.remark} as long in constant "
            f"time; the highest cost is {dearest.label}'s {dearest.heading.lower()}, at "
            f"{times(costs[dearest].among(len(costs)))}. Unblinded constant-time RSA takes "
            f"{unblinded} as long as blinded variable-time RSA"
            + "".join(f", or {remark} with IFMA masked" for remark in masked)
            + ".",
            f"{turns.method(run.settings['seconds'])} Calls go round 16 sets of random operands "
            "below one odd modulus, and RSA turns cover whole blinding cycles of 32 signatures. "
            "Results are checked. The probe observes whether a key draws randomness for blinding, "
            f"and which exponentiation it calls. {PAIRED} They are of time, so above 1 constant "
            "time costs more. The shim's kernels are set against stock OpenSSL's variable time.",
            [Table(f"Time for one operation at {bits:,} bits", columns, [s.row for s in sides])],
            speeds.estimates(controls)
            + [
                Estimate(s.config, s.case, METRIC, s.cost, Ratio.CONSTANT_TIME, s.baseline)
                for s in sides
                if s.cost
            ],
            speeds.noise_warnings(controls),
            NOTES + WHOLE_OPERATION_NOTES * speeds.has(STOCK, CASES[-1]),
            {"": Rows(title, marks, "Time for one operation", scale=scales.DURATION, caption=key)},
            ["constant exponentiation", "constant inverse", "constant unblinded RSA"],
        )


@dataclasses.dataclass(eq=False)
class _Side:
    """One configuration's constant-time case, against the variable-time case that it replaces."""

    heading: str
    label: str
    config: str
    baseline: str
    case: str
    variable: Interval
    constant: Interval | None = None
    cost: Interval | None = None

    @classmethod
    def of(
        cls, speeds: Speeds, heading: str, config: str, variable: str, constant: str, label: str
    ) -> "_Side":
        baseline = config if speeds.has(config, variable) else STOCK
        side = cls(heading, label, config, baseline, constant, speeds.level(baseline, variable))
        if speeds.has(config, constant):
            side.constant = speeds.level(config, constant)
            rounds = zip(side.constant.logs, side.variable.logs, strict=True)
            side.cost = stats.from_logs([after - before for after, before in rounds])
        return side

    @property
    def remark(self) -> str:
        return times(self.cost) if self.cost else "none exported"

    @property
    def row(self) -> list[Cell]:
        levels = [cells.amount(ns, "ns") if ns else "" for ns in (self.variable, self.constant)]
        name = f"{self.heading.partition(', against')[0]}: {self.label}"
        return [name, *levels, cells.times(self.cost) if self.cost else self.remark]

    @property
    def mark(self) -> Mark:
        time, hollow = self.constant, self.variable.value
        return Mark(
            self.label,
            time or self.variable,
            self.config,
            text=self.remark,
            part=hollow,
            heading=self.heading,
        )


def _label(run: Run, config: str) -> str:
    return STOCK_LABELS.get(config) or run.label(config)


def _operations(speeds: Speeds) -> Iterator[_Side]:
    """Those that the run has."""
    for operation, configs in OPERATIONS.items():
        forced = exponentiation.forced(speeds.run) if operation == "two exponentiations" else []
        heading = HEADINGS.get(operation, operation[0].upper() + operation[1:])
        cases = f"variable {operation}", f"constant {operation}"
        for config in (*configs, *forced):
            if any(speeds.has(config, case) for case in cases):
                yield _Side.of(speeds, heading, config, *cases, _label(speeds.run, config))
    for prime, (row, label) in itertools.product(ROOT_PRIMES, ROOT_ROWS.items()):
        cases = f"variable root modulo {prime}", f"constant root modulo {prime}{row}"
        if speeds.has(STOCK, cases[0]):
            yield _Side.of(speeds, f"Square root, {prime}", STOCK, *cases, label)


def _turns(session: Session) -> Turns:
    return Turns("constant_time", CASES, session.settings["seconds"], repeats=1, keyed=True)


STUDY = ConstantTime()
