"""Inequalities between small polynomials, by Z3's linear arithmetic.

To Z3 each monomial is a variable. All that it knows of products is the signs of those named to it.
"""

import sys

import z3

from algebra.terms import Floor, Product, Sum, Term, settled

sys.set_int_max_str_digits(0)  # Z3 takes numbers as text

MOST_WORK = 20_000_000  # in Z3's own steps, so that no verdict depends on the clock


def expanded(expression):
    return z3.simplify(expression, som=True, som_blowup=1 << 20, sort_sums=True)


class Inequalities:
    def __init__(self, *inputs):
        """Of these terms it knows only their intervals."""
        self.facts, self.expressions, self.floors, self.inputs = [], {}, {}, inputs

    def __call__(self, value):
        """The value for Z3."""
        if not isinstance(value := settled(value), Term):
            return z3.IntVal(value)
        if value not in self.expressions:
            kind = Term if value in self.inputs else type(value)
            if kind is Sum:
                x = sum(weight * self(part) for weight, part in value.parts) + value.constant
            elif kind is Product:
                x = self(value.x) * self(value.y)
            else:
                x = self.floor(self(value.x), value.shift) if kind is Floor else z3.FreshInt()
            self.expressions[value] = x
            self.assume(value.low <= x, x <= value.high)
        return self.expressions[value]

    def floor(self, x, shift):
        """The same variable for the same polynomial, so that a proof can name the code's."""
        x = expanded(x)
        if (key := (x.get_id(), shift)) not in self.floors:
            self.floors[key] = x, (whole := z3.FreshInt())
            self.assume(whole * (1 << shift) <= x, x < (whole + 1) * (1 << shift))
        return self.floors[key][1]

    def assume(self, *facts):
        self.facts += map(expanded, facts)

    def multiply(self, *pairs):
        for x, y in pairs:
            self.assume(
                z3.Implies(z3.And(x >= 0, y >= 0), x * y >= 0),
                z3.Implies(z3.And(x <= 0, y >= 0), x * y <= 0),
            )

    def show(self, *claims):
        """Whether they follow."""
        solver = z3.SimpleSolver()
        solver.set("arith.nl", False, rlimit=MOST_WORK)
        solver.add(*self.facts, expanded(z3.Not(z3.And(claims))))
        return solver.check() == z3.unsat
