"""`make prove`: the add/sub kernels equal ripple carry, for all limb values.

Each claim runs one function of the real source on symbolic limbs, and Z3 shows that no input makes
it differ from a chain of full adders. docs/security.md says what that leaves unproved.
A branch or address that depends on a limb, or an access outside the operands, fails a claim too.
"""

import functools
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import shim_support
import z3
from pieces import Pieces, ripple, solver_for, variable
from symbolic_asm import UnsupportedError
from symbolic_ir import Memory, Module

HERE = Path(__file__).resolve().parent
SHIM = HERE.parents[1] / "shim"
LANES = {"avx512": 8, "avx2": 4, "sse42": 2}  # of each vector kernel
ADDRESSES = {"r": 0x10000, "a": 0x20000, "b": 0x30000}
# Each size of group alone; then the loop, followed by every shorter group and the longest tail.
VECTOR_COUNTS = (0, 1, 2, 4, 31)


@dataclass(frozen=True)
class Claim:
    source: str  # under shim/
    function: str
    limbs: int
    parameters: str  # in order. c is a carry in, n the length; "r a r n" passes r as b too

    def __str__(self):
        return f"{self.source}: {self.function}({self.parameters}), {self.limbs} limbs"


@dataclass(frozen=True)
class Counterexample:
    """Each operand, what the code gives for it, and what it should: limbs, then the carry."""

    a: list
    b: list
    carry: int
    got: list
    expected: list


def compile_arguments(source, shim):
    if re.fullmatch(rf"kernels/addsub/({'|'.join(LANES)})\.c", source):
        return HERE / "steps.c", f"-I{shim}", f'-DKERNEL_SOURCE="{source}"'
    return shim / source, f"-I{shim}", "-D_GNU_SOURCE"


@functools.cache
def module(source, shim=SHIM):
    return Module(*compile_arguments(source, shim))


def operands(claim):
    """The two numbers and the carry in, as the specification sees them."""
    _, first, second, *_ = parameters = claim.parameters.split()
    a, b = (
        [variable(x, i) if x in ADDRESSES else z3.BitVecVal(0, 64) for i in range(claim.limbs)]
        for x in (first, second)
    )
    return a, b, variable("c", 0) if "c" in parameters else z3.BitVecVal(0, 1)


def execute(claim, shim, carry_in, cut=None):
    """The result's limbs, and then the value returned."""
    parameters, memory = claim.parameters.split(), Memory()
    for name in ADDRESSES.keys() & parameters:
        limbs = [variable(name, i) for i in range(claim.limbs)]
        memory.provide(ADDRESSES[name], limbs, writable=name == "r")
    values = ADDRESSES | {"c": z3.ZeroExt(63, carry_in), "n": claim.limbs}
    code = module(claim.source, shim)
    returned = code.call(claim.function, memory, *map(values.get, parameters), cut=cut)
    return [*(memory.load(ADDRESSES["r"] + 8 * i) for i in range(claim.limbs)), returned]


def refute(claim, shim=SHIM):
    """A counterexample, or None if the claim is proved. Raises an error if it is neither."""
    subtract, (a, b, carry_in) = "sub" in claim.function, operands(claim)
    pieces = Pieces(subtract, a, b, carry_in)
    *limbs, carry_out = execute(claim, shim, carry_in, pieces.cut)
    if pieces.prove(limbs, carry_out):
        return None

    got, expected = execute(claim, shim, carry_in), ripple(subtract, a, b, carry_in)
    solver = solver_for(z3.Or([x != y for x, y in zip(got, expected, strict=True)]))
    verdict = solver.check()
    if verdict == z3.unsat:
        return None
    if verdict != z3.sat:
        raise UnsupportedError(f"Z3 gave up: {solver.reason_unknown()}")

    def solved(terms):
        return [solver.model().eval(term, model_completion=True).as_long() for term in terms]

    return Counterexample(solved(a), solved(b), *solved([carry_in]), solved(got), solved(expected))


def step_claims(kernel):
    """One vector, and each length of tail, with either carry in."""
    source, lanes = f"kernels/addsub/{kernel}.c", LANES[kernel]
    for op in ("add", "sub"):
        yield Claim(source, f"step_{op}", lanes, "r a b c")
        yield from (Claim(source, f"chain_{op}", n, "r a b c n") for n in range(lanes))


def call_claims(kernel, lengths, in_place):
    """The entry points, where the carry passes from step to step."""
    source = f"kernels/addsub/{kernel}.c"
    for op, rest in (("add", "add_carry"), ("sub", "sub_borrow")):
        for n in lengths:
            yield Claim(source, f"{kernel}_{op}", n, "r a b n")
            yield Claim(source, f"{kernel}_{rest}", n, "r a c n")
        for parameters in ("r r b n", "r a r n", "r r r n"):
            yield Claim(source, f"{kernel}_{op}", in_place, parameters)


def fixed_path_claims():
    """The loop-free copies that the hooks use for common lengths."""
    for path in sorted(SHIM.glob("hooks/addsub/paths_*.c")):
        source = str(path.relative_to(SHIM))
        for function in module(source).functions:
            found = re.fullmatch(r"words_(?:add|sub)_(\d+)", function)
            if found:
                yield Claim(source, function, int(found[1]), "r a b n")


def vector_kernels(listed=None):
    """Those that the built shim lists. One that is not in LANES stops the proof."""
    listed = listed or shim_support.listed("addsub")
    names = [kernel["name"] for kernel in listed if kernel["name"] != "scalar"]
    if unknown := [name for name in names if name not in LANES]:
        raise UnsupportedError(f"no claims for {', '.join(unknown)}: add it to LANES")
    return {name: LANES[name] for name in names}


def all_claims():
    for kernel, lanes in vector_kernels().items():
        yield from step_claims(kernel)
        lengths = [count * lanes + count % lanes for count in VECTOR_COUNTS]
        yield from call_claims(kernel, lengths, lengths[-1])
    yield from call_claims("scalar", range(18), 17)
    yield from call_claims("scalar", [128, 135], 135)  # its loop for long operands
    yield from fixed_path_claims()


def failure(claim):
    try:
        return refute(claim)
    except (UnsupportedError, IndexError) as error:
        return str(error)


def main():
    claims, failed = list(all_claims()), 0
    with ProcessPoolExecutor() as pool:
        for claim, why in zip(claims, pool.map(failure, claims, chunksize=20), strict=True):
            print(f"NOT PROVED {claim}: {why}" if why else f"proved {claim}", flush=True)
            failed += bool(why)
    print(f"{len(claims) - failed} of {len(claims)} claims proved")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
