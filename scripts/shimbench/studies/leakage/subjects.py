"""What the study times, and which stock call each of the shim's is compared with.

scripts/probes/lib/leakage/ is the other side.
"""

from collections.abc import Iterator
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from shimbench.data.config_names import DEFAULTS, STOCK
from shimbench.data.model import MAIN_BITS, Json

PLAIN = "kernels"
"""The configuration without the shim: stock's calls, and the kernels that the probe links."""
OPERATIONS = {
    "gcd": "GCD",
    "modexp": "exponentiation",
    "single": "one exponentiation",
    "public": "public exponent",
    "double": "product of two powers",
    "product": "lone product",
}
"""Labels, for the operations whose name is not one."""
WRAPPERS = {
    "wrapper nonce 256": "nonce padding, 256 bits",
    "wrapper nonce 384": "nonce padding, 384 bits",
    "wrapper short 576": "nonce padding, a limb short",
    "wrapper difference 384": "flagged difference",
}
UNFLAGGED = "wrapper unflagged 384"
RSA_INPUTS = {
    "key": "fixed key",
    "zero": "base 0",
    "one": "base 1",
    "minus-one": "base n − 1",
    "near-p": "base kp + 1",
}


class Role(Enum):
    OURS = auto()
    STOCK = auto()
    NULL = auto()
    """Must show no signal."""
    LEAKY = auto()
    """Must show one, and be found larger than stock's if it has a stock call beside it."""
    CLOCK = auto()


class Group(StrEnum):
    BLINDED = "RSA private operation, blinding on"
    UNBLINDED = "RSA private operation, blinding off"
    KERNELS = "Kernels"
    WRAPPERS = "BN_add and BN_sub"
    CONTROLS = "Controls"


RSA = {Group.BLINDED: "blinded", Group.UNBLINDED: "unblinded"}


class Subject(NamedTuple):
    config: str
    case: str
    role: Role
    side: str
    """Whose code runs. Empty for a control."""


class Test(NamedTuple):
    """Calls that get the same secrets, and take turns."""

    group: Group
    label: str
    subjects: list[Subject]
    bits: int = MAIN_BITS

    def name(self, subject: Subject) -> str:
        """Within the group."""
        return ", ".join(filter(None, [self.label, subject.side]))


def rsa_case(group: Group, secret: str, bits: int) -> str:
    return f"rsa-{RSA[group]} {secret} {bits}"


def rsa_group(case: str) -> Group | None:
    return next((group for group, word in RSA.items() if case.startswith(f"rsa-{word} ")), None)


def tests(settings: Json) -> Iterator[Test]:
    for bits in settings["bits"]:
        size = f", {bits} bits" * (len(settings["bits"]) > 1)
        for test in (
            *_rsa(settings["rsa_sides"], bits),
            *_kernels(settings["subjects"], bits),
            *_controls(settings["rsa_sides"], bits),
        ):
            yield test._replace(label=test.label + size, bits=bits)
    for case, label in WRAPPERS.items():
        sides = [Subject(DEFAULTS, case, Role.OURS, "shim"), _stock(case)]
        yield Test(Group.WRAPPERS, label, sides)
    yield _control("leaky control: a nonce without its flag", DEFAULTS, UNFLAGGED, Role.LEAKY)


def _stock(case: str) -> Subject:
    return Subject(PLAIN, case, Role.STOCK, STOCK)


def _rsa(sides: dict[str, str], bits: int) -> Iterator[Test]:
    for group in RSA if sides else ():
        for secret, label in RSA_INPUTS.items():
            case = rsa_case(group, secret, bits)
            ours = [Subject(config, case, Role.OURS, side) for config, side in sides.items()]
            yield Test(group, label, [*ours, _stock(case)])


def _kernels(listed: list[list[str]], bits: int) -> Iterator[Test]:
    for operation in dict.fromkeys(operation for operation, _ in listed):
        ours = [
            Subject(PLAIN, f"{operation} {kernel} {bits}", Role.OURS, kernel)
            for job, kernel in listed
            if job == operation
        ]
        label = OPERATIONS.get(operation, operation)
        yield Test(Group.KERNELS, label, [*ours, _stock(f"{operation} stock {bits}")])


def _control(label: str, config: str, case: str, role: Role, *beside: Subject) -> Test:
    return Test(Group.CONTROLS, label, [Subject(config, case, role, ""), *beside])


def _controls(rsa_sides: dict[str, str], bits: int) -> Iterator[Test]:
    yield _control("null control: random against random", PLAIN, f"null scalar {bits}", Role.NULL)
    for config in list(rsa_sides)[:1]:
        null, planted, unplanted = (
            rsa_case(Group.BLINDED, secret, bits) for secret in ("null", "planted", "unplanted")
        )
        yield _control("null control: random RSA keys", config, null, Role.NULL)
        label = "leaky control: a delay in RSA"
        yield _control(label, config, planted, Role.LEAKY, _stock(unplanted))
    label, unbranched = "leaky control: one branch on a carry", _stock(f"leaky none {bits}")
    yield _control(label, PLAIN, f"leaky branch {bits}", Role.LEAKY, unbranched)
    yield _control("leaky control: stock BN_mod_inverse", PLAIN, f"leaky stock {bits}", Role.LEAKY)
    label = "the CPU alone: a fixed number of cycles"
    yield _control(label, PLAIN, f"clock avx512 {bits}", Role.CLOCK)
    yield _control("the CPU alone, on 256 bits", PLAIN, f"clock avx2 {bits}", Role.CLOCK)
    yield _control("the CPU alone, in bursts", PLAIN, f"clock bursts {bits}", Role.CLOCK)
