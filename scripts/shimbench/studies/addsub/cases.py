"""The sections of the `addsub` study: which cases each has, and which configurations run them."""

from collections.abc import Sequence
from dataclasses import dataclass

from shimbench.data.config_names import DEFAULTS, STOCK, STOCK_AGAIN
from shimbench.data.model import Json

GMP = "gmp"
FLOOR = "floor"
OPERATIONS = ("BN_add", "BN_sub")
NEIGHBOUR = "scalar neighbour"

# Each short length, and both sides of every length at which another path takes over.
ODD_LIMBS = (*range(1, 20), 23, 31, 33, 47, 48, 49, 63, 65, 127, 129)
UNEQUAL_LIMBS = ((2, 1), (9, 8), (10, 1), (17, 16), (32, 1), (32, 16), (33, 32), (64, 1), (65, 64))
LARGE_BITS = (65_536, 131_072, 262_144, 655_360)
MULTIPLY_BITS = tuple(2048 << doublings for doublings in range(6))
RIPPLE_BITS = 4096
COUNTED_BITS = (256, 1024, 4096, 16_384, 65_536)

AUTO_ONLY = (STOCK, STOCK_AGAIN, DEFAULTS)
KERNELS = "kernels"
"""Stands for every configuration that forces a kernel."""
EACH_KERNEL = (*AUTO_ONLY, KERNELS)


@dataclass(frozen=True)
class Section:
    probe: str
    cases: list[str]
    configs: Sequence[str]
    turns_longer_by: float = 1
    """A lowered clock takes a millisecond or two to come and go."""


def by_size(operation: str, bits: Sequence[int], variant: str = "") -> list[str]:
    return [f"{operation} {size} {variant}".strip() for size in bits]


def both_operations(bits: Sequence[int], variant: str = "") -> list[str]:
    return [case for operation in OPERATIONS for case in by_size(operation, bits, variant)]


def lengths(operation: str, variant: str) -> dict[str, dict[str, str]]:
    """Two groups of cases, each case with its operands' bits."""
    groups = {
        "equal": [f"{64 * n}" for n in ODD_LIMBS],
        "unequal": [f"{64 * a}+{64 * b}" for a, b in UNEQUAL_LIMBS],
    }
    return {
        kind: {f"{operation} {bits} {variant}".strip(): bits for bits in group}
        for kind, group in groups.items()
    }


CALLERS = ["ECDSA P-384 sign", "ECDSA P-384 verify", NEIGHBOUR]
COUNTED = Section("addsub", both_operations(COUNTED_BITS, "instructions"), (*EACH_KERNEL, GMP))


def timed(settings: Json) -> list[Section]:
    main = Section("addsub", both_operations(settings["bits"]), (*EACH_KERNEL, GMP, FLOOR))
    if not settings["full"]:
        return [main]
    any_length = [
        case
        for operation in OPERATIONS
        for variant in ("", "chain")
        for cases in lengths(operation, variant).values()
        for case in cases
    ]
    # A case is measured once, in the first section that has it.
    rest = [
        case
        for case in dict.fromkeys([*any_length, *by_size("BN_add", LARGE_BITS)])
        if case not in main.cases
    ]
    carries = both_operations([RIPPLE_BITS], "random") + both_operations([RIPPLE_BITS], "ripple")
    return [
        main,
        Section("addsub", carries, EACH_KERNEL),
        Section("addsub", rest, AUTO_ONLY, turns_longer_by=0.4),
        Section("addsub_callers", by_size("BN_mul", MULTIPLY_BITS), EACH_KERNEL, 2),
        Section("addsub_callers", CALLERS, (*AUTO_ONLY, "avx512"), 4),
    ]
