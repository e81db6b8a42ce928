"""The add/sub kernels equal ripple carry.

Each claim runs one function on symbolic limbs, and Z3 shows that no input makes it differ from a
chain of full adders.
"""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

import z3
from algebra.bitvectors import BitVectors, vector
from algebra.pieces import Pieces, ripple, solver_for, variable
from interpreter.ir import UnprovedError
from interpreter.machine import Machine
from interpreter.program import Program

from claims.claim import claim, require

LANES = {"avx512": 8, "avx2": 4, "sse42": 2}  # of each vector kernel
# Each size of group alone; then the loop, followed by every shorter group and the longest tail.
VECTOR_COUNTS = (0, 1, 2, 4, 31)


@dataclass
class RefutedError(UnprovedError):
    """Each operand, what the code gives for it, and what it should: limbs, then the carry."""

    a: list
    b: list
    carry: int
    got: list
    expected: list

    def __str__(self):
        return repr(self)


def compile_arguments(source):
    if re.fullmatch(rf"kernels/addsub/({'|'.join(LANES)})\.c", source):
        return Path(__file__).with_name("steps.c"), f'-DKERNEL_SOURCE="{source}"'
    return (source,)


@functools.cache
def program(source, shim):
    file, *flags = compile_arguments(source)
    return Program(shim, [file], *flags)


def prove_call(shim, source, function, limbs, parameters):
    """In `parameters`, c is a carry in and n the length; "rarn" passes r as b too."""
    subtract, numbers = "sub" in function, set("rab") & set(parameters)
    given = {name: [variable(name, i) for i in range(limbs)] for name in numbers}
    a, b = (given.get(name, [vector(0, 64)] * limbs) for name in parameters[1:3])
    carry = variable("c", 0) if "c" in parameters else vector(0, 1)

    def execute(cut=None):
        machine = Machine(program(source, shim), BitVectors(cut))
        values = {name: machine.memory.provide(given[name], name == "r") for name in numbers}
        values |= {"c": z3.ZeroExt(63, carry), "n": limbs}
        returned = machine.call(function, *map(values.get, parameters))
        return [vector(x, 64) for x in (*machine.memory.read(values["r"], limbs), returned)]

    pieces = Pieces(subtract, a, b, carry)
    *result, carry_out = execute(pieces.cut)
    if pieces.prove(result, carry_out):
        return
    got, expected = execute(), ripple(subtract, a, b, carry)
    solver = solver_for(z3.Or([x != y for x, y in zip(got, expected, strict=True)]))
    if (verdict := solver.check()) == z3.unsat:
        return
    require(verdict == z3.sat, f"Z3 gave up: {solver.reason_unknown()}")

    def solved(terms):
        return [solver.model().eval(term, model_completion=True).as_long() for term in terms]

    raise RefutedError(solved(a), solved(b), *solved([carry]), solved(got), solved(expected))


def step_claims(kernel):
    """One vector, and each length of tail, with either carry in."""
    source, lanes = f"kernels/addsub/{kernel}.c", LANES[kernel]
    for op in ("add", "sub"):
        yield claim(prove_call, source, f"step_{op}", lanes, "rabc")
        yield from (claim(prove_call, source, f"chain_{op}", n, "rabcn") for n in range(lanes))


def call_claims(kernel, lengths, in_place):
    """The entry points, where the carry passes from step to step."""
    source = f"kernels/addsub/{kernel}.c"
    for op, rest in (("add", "add_carry"), ("sub", "sub_borrow")):
        for n in lengths:
            yield claim(prove_call, source, f"{kernel}_{op}", n, "rabn")
            yield claim(prove_call, source, f"{kernel}_{rest}", n, "racn")
        for parameters in ("rrbn", "rarn", "rrrn"):
            yield claim(prove_call, source, f"{kernel}_{op}", in_place, parameters)


def fixed_path_claims(shim):
    """The loop-free copies that the hooks use for common lengths."""
    for path in sorted(shim.glob("hooks/addsub/paths_*.c")):
        source = str(path.relative_to(shim))
        for function in program(source, shim).modules[0].bodies:
            found = re.fullmatch(r"words_(?:add|sub)_(\d+)", function)
            if found:
                yield claim(prove_call, source, function, int(found[1]), "rabn")


def claims(shim, kernels):
    """Of the kernels with these names."""
    for kernel in kernels:
        if kernel == "scalar":
            yield from call_claims(kernel, range(18), 17)
            yield from call_claims(kernel, [128, 135], 135)  # its loop for long operands
            continue
        require(kernel in LANES, f"no claims for {kernel}: add it to LANES")
        yield from step_claims(kernel)
        lengths = [count * LANES[kernel] + count % LANES[kernel] for count in VECTOR_COUNTS]
        yield from call_claims(kernel, lengths, lengths[-1])
    yield from fixed_path_claims(shim)
