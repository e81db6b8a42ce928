"""Inequalities between small polynomials, by Z3's linear arithmetic on reals.

Z3's own search for whole solutions, or through products, may not end. So each monomial is to it a
variable, and a proof names the products whose signs count, and the values whose wholeness does.
"""

import z3

from algebra.terms import Floor, Product, Sum, Term, settled

FEW_VALUES = 8


def expanded(expression):
    return z3.simplify(expression, som=True, som_blowup=1 << 20, sort_sums=True)


class Inequalities:
    def __init__(self, *inputs):
        """Of these terms it knows only their intervals."""
        self.facts, self.expressions, self.floors, self.inputs = [], {}, {}, inputs

    def __call__(self, value):
        """The value for Z3."""
        if not isinstance(value := settled(value), Term):
            return z3.RealVal(value)
        if value not in self.expressions:
            kind = Term if value in self.inputs else type(value)
            if kind is Sum:
                x = sum(weight * self(part) for weight, part in value.parts) + value.constant
            elif kind is Product:
                x = self(value.x) * self(value.y)
            else:
                x = self.floor(self(value.x), value.shift) if kind is Floor else z3.FreshReal()
            self.expressions[value] = x
            self.assume(value.low <= x, x <= value.high)
            if value.high - value.low < FEW_VALUES:
                self.whole(*(x - each for each in range(value.low, value.high)))
        return self.expressions[value]

    def floor(self, x, shift):
        """The same variable for the same polynomial, so that a proof can name the code's."""
        x = expanded(x)
        if (key := (x.get_id(), shift)) not in self.floors:
            self.floors[key] = x, (whole := z3.FreshReal())
            rest = x - whole * (1 << shift)
            self.assume(rest >= 0, rest <= (1 << shift) - 1)
        return self.floors[key][1]

    def whole(self, *values):
        """None of them lies between 0 and 1, or between 0 and -1."""
        self.assume(*(z3.Or(x <= -1, x == 0, x >= 1) for x in values))

    def assume(self, *facts):
        self.facts += map(expanded, facts)

    def fraction(self):
        self.assume((x := z3.FreshReal()) >= 0, x < 1)
        return x

    def multiply(self, *pairs):
        for x, y in pairs:
            self.assume(z3.Implies(z3.And(x >= 0, y >= 0), x * y >= 0))
            self.assume(z3.Implies(z3.And(x <= 0, y >= 0), x * y <= 0))

    def show(self, *claims):
        """Whether they follow."""
        solver = z3.SimpleSolver()
        solver.set("arith.nl", False)
        solver.add(*self.facts, expanded(z3.Not(z3.And(claims))))
        return solver.check() == z3.unsat
