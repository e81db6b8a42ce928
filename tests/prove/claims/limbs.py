"""The last steps, on limbs, which end in a comparison. Each outcome of a mask is a case.

A chain of carries is summed up in its numbers and the few floors that stay. Z3 does the rest.
"""

import math
import sys
from fractions import Fraction

from algebra import polynomials
import z3
from algebra.doubles import double
from claims.fma import FORM, Fma
from algebra.identities import any_number
from interpreter.machine import Machine
from claims.setting import LIMB, any_limbs, program, require
from algebra.terms import Estimate, Floor, Form, Sum, Term, total
from algebra.words import Words, each_case

sys.set_int_max_str_digits(0)  # Z3 takes numbers as text


class Summary:
    def __init__(self, *numbers):
        self.solver, self.variables = z3.Solver(), {}
        self.numbers = {number.known(): z3.FreshInt() for number in numbers}

    def variable(self, term):
        if term not in self.variables:
            self.variables[term] = variable = z3.FreshInt()
            self.solver.add(term.low <= variable, variable <= term.high)
            if type(term) is Floor:
                estimate = Estimate([(1, term)])
                list(estimate.steps())
                ends = [estimate.constant + end for end in estimate.loss]
                scale = math.lcm(*(Fraction(x).denominator for x in (*ends, *(w for w, _ in estimate.leaves))))
                rest = scale * variable - self.linear({t: int(scale * w) for w, t in estimate.leaves})
                self.solver.add(int(scale * ends[0]) <= rest, rest <= int(scale * ends[1]))
        return self.variables[term]

    def linear(self, weights):
        """A number takes the place of its lowest digit."""
        terms = []
        for number, variable in self.numbers.items():
            if weight := weights.get(number.digits[0]):
                terms.append(weight * variable)
                for place, digit in number.parts(weight):
                    weights[digit] = weights.get(digit, 0) - place
        terms += [w * (self.variable(t) if isinstance(t, Term) else t) for t, w in weights.items() if w]
        return z3.Sum(terms)

    def exactly(self, parts):
        form, weights = Form(parts), {}
        for weight, term in form:
            if type(term) is Sum:
                form.add_sum(weight, term)
            else:
                weights[term] = weight
        return self.linear(weights) + form.constant

    def require_reduced(self, machine, at, limbs, x, n, *given):
        """The limbs at `at` are x modulo n."""
        words = machine.words
        result = [(1 << 64 * i, words.unsigned(w, 64)) for i, w in enumerate(machine.memory.read(at, limbs))]
        r, x, n = self.exactly(result), self.numbers[x], self.numbers[n]
        self.solver.add(*given, r >= 0, r < 1 << 64 * limbs, n < 1 << 64 * limbs)
        self.solver.add([self.exactly([(1, mask)]) == value for mask, value in words.assumed])
        self.solver.add(z3.Not(z3.And(r < n, z3.Or(r == x, r == x - n, r == x + n))))
        require(self.solver.check() == z3.unsat, "the result may not be the least remainder")


def prove_reduce_once(shim, limbs):
    """limbs_reduce_once, for x < 2 N, also where the result is its spare room."""
    for shared in (False, True):

        def prove(case, shared=shared):
            machine = Machine(program("ifma", shim), Words(case))
            summary = Summary(x := any_limbs(limbs + 1), n := any_limbs(limbs))
            inputs = [machine.memory.provide(number.digits, writable=False) for number in (x, n)]
            r, spare = (machine.memory.provide([None] * limbs) for _ in range(2))
            machine.call("limbs_reduce_once", r, *inputs, limbs, r if shared else spare)
            given = summary.numbers[x] >= 0, summary.numbers[x] < 2 * summary.numbers[n]
            summary.require_reduced(machine, r, limbs, x, n, *given)
            return machine.words

        each_case(prove)


def prove_to_limbs(shim, name, limbs, moduli):
    """fma_to_limbs, for k normal digits and |x| < N."""
    for side in range(moduli):

        def prove(case, side=side):
            setting = Fma(shim, name, limbs, moduli)
            setting.words.case, memory = case, setting.memory
            x = any_number(setting.k, setting.bits, -setting.normal, setting.normal)
            summary = Summary(x, n := any_limbs(limbs))
            a = memory.provide([double(d) if s == side else None for d in x.digits for s in range(moduli)])
            r, form = memory.provide([None] * limbs), memory.load_bytes(setting.m["shape"], len(FORM.split()))
            setting.machine.call("fma_to_limbs", r, a, side, setting.provide(n), form)
            given = -summary.numbers[n] < summary.numbers[x], summary.numbers[x] < summary.numbers[n]
            summary.require_reduced(setting.machine, r, limbs, x, n, *given)
            return setting.words

        each_case(prove)


def prove_negated_inverse(shim):
    """x y + 1 is a polynomial in x's upper bits whose coefficients are multiples of 2^64."""
    for low in range(1, 32, 2):
        machine = Machine(program("ifma", shim), Words())
        x = total((32, Term(0, LIMB >> 5)), (1, low))
        y = machine.call("limb_negated_inverse", x)
        require(polynomials.residue(machine.binary("mul", x, y, 64), 64) == LIMB, "no inverse")
