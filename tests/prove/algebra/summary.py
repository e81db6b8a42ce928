"""A chain of carries, summed up in its numbers and the few floors that stay. Z3 does the rest."""

import math
import sys
from fractions import Fraction

import z3

from algebra.terms import Estimate, Floor, Form, Sum, Term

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
                scale = math.lcm(
                    *(Fraction(x).denominator for x in (*ends, *(w for w, _ in estimate.leaves)))
                )
                rest = scale * variable - self.linear(
                    {t: int(scale * w) for w, t in estimate.leaves}
                )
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
        terms += [
            w * (self.variable(t) if isinstance(t, Term) else t) for t, w in weights.items() if w
        ]
        return z3.Sum(terms)

    def exactly(self, parts):
        form, weights = Form(parts), {}
        for weight, term in form:
            if type(term) is Sum:
                form.add_sum(weight, term)
            else:
                weights[term] = weight
        return self.linear(weights) + form.constant
