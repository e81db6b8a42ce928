"""Rewrites a result, from its newest term back, into multiples of numbers that are known.

A split product's halves, a carry and a rounding each enter twice, and cancel if the code is right.
What is left over must be shown to be constant, or the proof fails.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from interpreter.ir import UnprovedError

from algebra import polynomials
from algebra.terms import (
    Floor,
    Form,
    Product,
    Sum,
    Term,
    interval,
    plain,
    power,
    product,
    refine,
    remainder,
    settled,
    total,
)

MOST_STEPS, MOST_IN_A_GROUP = 4000, 4


@dataclass(eq=False)
class Number:
    """Digits in base 2^bits. Their terms are not opened again, once it is `known`."""

    digits: list
    bits: int
    modulus: object = None  # names the N that the next two speak of
    times: object = None  # its size is at most so many times N
    residue: object = None  # a constant that is congruent to it
    meaning: object = None  # a polynomial that is congruent to it

    def parts(self, weight=1):
        return [(weight * (1 << self.bits * i), digit) for i, digit in enumerate(self.digits)]

    def known(self):
        self.digits = list(map(settled, self.digits))
        for digit in self.digits:
            if isinstance(digit, Term):
                if digit.digit_of:
                    raise UnprovedError("one value serves as two digits")
                digit.digit_of = self
        return self

    def within(self, low, high):
        """Narrows the digits, given that the number lies in this range."""
        # One term may stand in several places, and is narrowed at the first.
        parts = [(weight, digit, interval(digit)) for weight, digit in self.parts()]
        least, most = (sum(w * before[end] for w, _, before in parts) for end in (0, 1))
        for weight, digit, before in reversed(parts):
            if isinstance(digit, Term):
                least, most = least - weight * before[0], most - weight * before[1]
                digit.narrow(-((most - low) // weight), (high - least) // weight)
                least, most = least + weight * digit.low, most + weight * digit.high
                for term in (digit.products or {}).values() if settled(digit) == 0 else ():
                    term.narrow(0, 0)
                if interval(digit) == before:
                    break
        self.digits = list(map(settled, self.digits))
        return self


def any_number(count, bits, low, high, **facts):
    return Number([Term(low, high) for _ in range(count)], bits, **facts)


class Multiple(NamedTuple):
    """weight * factor * (number - its residue, if it has one and residues count)"""

    weight: object
    factor: object
    number: Number


class Rewriting:
    """`parts` = the multiples + the parts that were kept + the constant, modulo `modulo`."""

    def __init__(self, parts, modulus, *, modulo=0, inverses=(), keep=None):
        self.form, self.modulus, self.modulo, self.keep = Form(parts), modulus, modulo, keep
        self.multiples, self.kept, self.left = [], [], {}
        self.cofactors, self.floors = {}, {}
        for weight, term in self.form:
            if term in self.cofactors:
                weight += self.gather(term)
            if term in self.floors:
                weight = self.split(term, weight)
            if weight and not (modulo and self.vanishes(weight, term)):
                self.open(weight, term)
        self.constant = (self.gather(1) if 1 in self.cofactors else 0) + self.form.constant
        for size, group in self.left.items():
            self.constant += size * constant_of(group, inverses)
        self.constant = plain(self.constant % modulo if modulo else self.constant)

    def vanishes(self, weight, term):
        return weight * power(term.grain) % self.modulo == 0

    def open(self, weight, term):
        kind = type(term)
        if term.digit_of:
            self.note(weight, 1, term)
        elif self.keep and self.keep(term):
            self.kept.append((weight, term))
        elif kind is Sum:
            self.form.add_sum(weight, term)
        elif kind is Product and self.is_row(term.x) != self.is_row(term.y):
            digit, factor = (term.x, term.y) if self.is_row(term.x) else (term.y, term.x)
            self.note(weight, factor, digit)
            self.form.add(0, factor)
        elif kind is Floor:
            self.floors.setdefault(term.x, []).append((term.shift, weight, term))
            self.form.add(0, term.x)
        else:
            self.leave(weight, term)

    def is_row(self, term):
        return bool(term.digit_of) and term.digit_of.residue is not None

    def note(self, weight, factor, digit):
        self.cofactors.setdefault(factor, {}).setdefault(digit.digit_of, {})[digit] = weight

    def leave(self, weight, value, bits=None):
        if not isinstance(value := settled(value), Term):
            self.form.constant += weight * value
        elif not (self.modulo and self.vanishes(weight, value)):
            self.left.setdefault(abs(weight), []).append((1 if weight > 0 else -1, value, bits))

    def gather(self, factor):
        """Makes multiples of the digits that met this factor. Returns their residues' weight."""
        gained = 0
        for number, weights in self.cofactors.pop(factor).items():
            if number.modulus != self.modulus:
                raise UnprovedError("the result depends on the other modulus's numbers")
            place, first = next((i, d) for i, d in enumerate(number.digits) if d in weights)
            weight = expected = plain(weights[first] * power(-number.bits * place))
            for digit in number.digits:
                if digit != 0 and (missing := weights.get(digit, 0) - expected):
                    self.leave(missing, product(factor, digit))
                expected *= 1 << number.bits
            self.multiples.append(Multiple(weight, factor, number))
            if number.residue and not self.keep:
                gained += plain(weight * number.residue)
        return gained

    def split(self, term, weight):
        """Its floors have not cancelled. If only a floor of it counts, the rest was dropped."""
        floors = sorted(self.floors.pop(term), key=lambda floor: floor[0])
        if not weight:
            shift, weight, _ = floors.pop(0)
            weight = plain(Fraction(weight, 1 << shift))
            self.leave(-weight, remainder(term, shift), shift)
        for _, left, floor in floors:
            self.leave(left, floor)
        return weight

    def require_nothing_else(self, what):
        if self.constant or any(multiple.number.residue is None for multiple in self.multiples):
            raise UnprovedError(f"{what} is not congruent to the right one")
        return self


def constant_of(group, inverses):
    """The sum of (sign, term, bits), where `bits` marks a remainder modulo 2^bits."""
    value, sizes = total(*(part[:2] for part in group)), {bits for _, _, bits in group}
    if len(group) <= MOST_IN_A_GROUP and isinstance(value, Term):
        if len(sizes) == 1 and (bits := sizes.pop()):
            pairs = [(x, y) for x, y, good_for in inverses if bits <= good_for]
            if (residue := polynomials.residue(value, bits, pairs)) is not None:
                least = value.low + (residue - value.low) % (1 << bits)
                value = least if least + (1 << bits) > value.high else value
        else:
            value = refine(value, MOST_STEPS, lambda term: term.low == term.high)
    if isinstance(value, Term):
        kinds = " and ".join(sorted({describe(term, bits) for _, term, bits in group}))
        raise UnprovedError(f"the identity does not hold: it is off by {kinds}")
    return value


def describe(term, bits):
    names = {"Floor": "a carry", "Rounded": "a rounding", "Product": "a product"}
    return "low bits" if bits else names.get(type(term).__name__, "a stray value")
