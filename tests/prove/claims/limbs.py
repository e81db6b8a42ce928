"""The first and last steps, on limbs. Each outcome of a secret mask is a case of its own."""

import z3
from algebra import polynomials
from algebra.doubles import Doubles, double
from algebra.identities import any_number
from algebra.summary import Summary
from algebra.terms import Term, total
from algebra.words import LIMB, Words, each_case
from interpreter.machine import Machine

from claims.claim import program, require


def any_limbs(count, **facts):
    return any_number(count, 64, 0, LIMB, **facts)


def require_reduced(summary, machine, at, x, n, given):
    """The limbs at `at` are x modulo n."""
    words, limbs = machine.words, len(n.digits)
    cells = machine.memory.read(at, limbs)
    r = summary.exactly([(1 << 64 * i, words.unsigned(word, 64)) for i, word in enumerate(cells)])
    x, n, solver = summary.numbers[x], summary.numbers[n], summary.solver
    solver.add(given(x, n), r >= 0, r < 1 << 64 * limbs, n < 1 << 64 * limbs)
    solver.add([summary.exactly([(1, mask)]) == value for mask, value in words.assumed])
    solver.add(z3.Not(z3.And(r < n, z3.Or(r == x, r == x - n, r == x + n))))
    require(solver.check() == z3.unsat, "the result may not be the least remainder")


def prove_reduce_once(shim, limbs, in_spare):
    """limbs_reduce_once, for x < 2 N. The result may be its spare room."""

    def prove(case):
        machine = Machine(program("lone", shim), Words(case))
        summary = Summary(x := any_limbs(limbs + 1), n := any_limbs(limbs))
        inputs = [machine.memory.provide(number.digits, writable=False) for number in (x, n)]
        r, spare = (machine.memory.provide([None] * limbs) for _ in range(2))
        machine.call("limbs_reduce_once", r, *inputs, limbs, r if in_spare else spare)
        require_reduced(summary, machine, r, x, n, lambda x, n: z3.And(x >= 0, x < 2 * n))
        return machine.words

    each_case(prove)


def prove_to_limbs(shim, form, side):
    """fma_to_limbs, for k normal digits and |x| < N."""

    def prove(case):
        machine = Machine(program("fma", shim), Doubles(case))
        x, memory = any_number(form.k, form.bits, -form.normal, form.normal), machine.memory
        summary = Summary(x, n := any_limbs(form.limbs))
        lanes = [double(d) if s == side else None for d in x.digits for s in range(form.moduli)]
        r, a, modulus = map(memory.provide, ([None] * form.limbs, lanes, n.digits))
        machine.call("fma_to_limbs", r, a, side, modulus, form.packed)
        require_reduced(summary, machine, r, x, n, lambda x, n: z3.And(-n < x, x < n))
        return machine.words

    each_case(prove)


def prove_negated_inverse(shim):
    """x y + 1 is a polynomial in x's upper bits whose coefficients are multiples of 2^64."""
    for low in range(1, 32, 2):
        machine = Machine(program("lone", shim), Words())
        x = total((32, Term(0, LIMB >> 5)), (1, low))
        y = machine.call("limb_negated_inverse", x)
        require(polynomials.residue(machine.binary("mul", x, y, 64), 64) == LIMB, "no inverse")
