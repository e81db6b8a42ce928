"""A claim is a proof and its arguments.

A proof takes the folder of the shim's source, and raises UnprovedError or returns. Where it puts a
contract in a function's place, it returns the claim that proves that contract.
"""

import functools
import inspect
from collections.abc import Callable
from typing import NamedTuple

from interpreter.ir import UnprovedError
from interpreter.program import Program

# The functions at which some proof stops. Clang would inline them.
KEPT_APART = (
    *("limb_negated_inverse", "limb_zero_mask", "limbs_reduce_once", "limbs_add_masked"),
    *("limbs_subtract_product", "reciprocal_error", "divide_pair", "reduce_window"),
    *("fma_set_reciprocal", "fma_reduce_fully", "subtract_nearest_multiple"),
    *("wipe_after_kernel", "mxcsr_steady", "mxcsr_restore", "square", "ifma_multiply_pair"),
)
SOURCES = {
    "ifma": ("modexp/ifma/*.c",),
    "avx512": ("modexp/avx512/*.c", "modexp/fma/*.c"),
    "avx2": ("modexp/avx2/*.c", "modexp/fma/*.c"),
    "fma": ("modexp/fma/*.c",),
    "lone": ("modexp/ifma/lone.c",),
    "division": ("limbs_divide.c",),
}


class Claim(NamedTuple):
    proof: Callable
    arguments: tuple

    def __str__(self):
        names = list(inspect.signature(self.proof).parameters)[1:]
        given = (f"{name}={value}" for name, value in zip(names, self.arguments, strict=True))
        family = self.proof.__module__.rpartition(".")[2]
        return " ".join((f"{family}.{self.proof.__name__.removeprefix('prove_')}", *given))

    def prove(self, shim):
        """Returns the claims on which it rests."""
        return self.proof(shim, *self.arguments) or ()


def claim(proof, *arguments):
    return Claim(proof, arguments)


def require(condition, otherwise):
    if not condition:
        raise UnprovedError(otherwise)


@functools.cache
def program(name, shim):
    paths = sorted(path for each in SOURCES[name] for path in (shim / "kernels").glob(each))
    apart = (*KEPT_APART, "reciprocal") if name == "division" else KEPT_APART
    return Program(shim, [path.relative_to(shim) for path in paths], apart=apart)
