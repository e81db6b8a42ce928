"""Proves a long call piece by piece, because Z3's time grows much faster than the length.

The variable c<i> stands for the true carry into limb i. Whenever a computed value is proved to be
such a carry, the variable replaces it, so that every term mentions only a few neighbouring limbs.
Renumbered from 0, the pieces of a loop are all one formula, which is solved once.
"""

import z3

from algebra.bitvectors import full_adder

SOLVER_MILLISECONDS = 300_000
verdicts = {}  # by a formula's id; the formula is kept too, or Z3 would reuse the id


def variable(letter, index):
    return z3.BitVec(f"{letter}{index}", 1 if letter == "c" else 64)


def solver_for(formula):
    solver = z3.SolverFor("QF_BV")
    solver.set(timeout=SOLVER_MILLISECONDS)
    solver.add(formula)
    return solver


def ripple(subtract, a, b, carry):
    """The specification: each limb of the result, and then the carry out as a limb."""
    limbs = []
    for x, y in zip(a, b, strict=True):
        limb, carry = full_adder(subtract, x, y, carry)
        limbs.append(limb)
    return [*limbs, z3.ZeroExt(63, carry)]


class Pieces:
    def __init__(self, subtract, a, b, carry_in):
        self.subtract, self.a, self.b = subtract, a, b
        self.carries = [carry_in, *(variable("c", i + 1) for i in range(len(a)))]
        self.spans = {}

    def span(self, term):
        """The numbers of the limbs and carries that the term mentions."""
        if (key := term.get_id()) not in self.spans:
            if children := term.children():
                found = frozenset().union(*map(self.span, children))
            else:
                name = term.decl().name()
                found = frozenset([int(name[1:])] if name[1:].isdigit() else [])
            self.spans[key] = term, found
        return self.spans[key][1]

    def ripple(self, start, end):
        return ripple(self.subtract, self.a[start:end], self.b[start:end], self.carries[start])

    def impossible(self, formula, start, end):
        renumbering = [
            (variable(letter, i), variable(letter, i - start))
            for i in range(start, end + 1)
            for letter in "rabc"
        ]
        if not self.span(formula) <= set(range(start, end + 1)):
            return False  # renumbering could merge two variables
        formula = z3.substitute(formula, *renumbering)
        if formula.get_id() not in verdicts:
            verdicts[formula.get_id()] = formula, solver_for(formula).check() == z3.unsat
        return verdicts[formula.get_id()][1]

    def is_carry(self, value, end):
        start = min(self.span(value) | {end})
        expected = z3.Extract(value.size() - 1, 0, self.ripple(start, end)[-1])
        return self.impossible(value != expected, start, end)

    def cut(self, value):
        """The value, or a carry variable that is proved equal to it."""
        end = max(self.span(value), default=len(self.a)) + 1
        if end <= len(self.a) and self.is_carry(value, end):
            return z3.ZeroExt(value.size() - 1, self.carries[end])
        return value

    def prove(self, limbs, carry_out):
        """True is a proof that these are the result. False shows nothing."""
        by_start = {}
        for i, limb in enumerate(limbs):
            by_start.setdefault(min(self.span(limb) | {i}), []).append(i)
        for start, indices in by_start.items():
            end = indices[-1] + 1
            expected = self.ripple(start, end)
            wrong = z3.Or([limbs[i] != expected[i - start] for i in indices])
            if not self.impossible(wrong, start, end):
                return False
        return self.is_carry(carry_out, len(limbs))
