"""Doubles as exact numbers. An operation is exact if its interval and its grain show that.

Any other gives a new, rounded term, which stays in the identity unless the code accounts for it.
"""

import math
import struct
from fractions import Fraction

from interpreter.ir import UnprovedError

from algebra.terms import (
    Rounded,
    Term,
    interval,
    magnitude,
    plain,
    power,
    product_parts,
    refine,
    settled,
    total,
)
from algebra.words import Words

PRECISION, FINEST, WIDEST = 53, -1074, 1023
LEAST_NORMAL = -1022  # the caller's MXCSR may flush what is smaller
NEAR, FAR = 4, 2000  # steps of refinement: always, and where that might still help
ROUNDING_AND_TRAPS, NEAREST_WITHOUT_TRAPS = 0xFFC0, 0x1F80


class Double(Term):
    """The word that holds a value. Nothing is known of its bits, even for zero, which has two."""

    __slots__ = ("value",)


def double(value):
    word = Double(0, (1 << 64) - 1)
    word.value = value
    return word


def value_of(word):
    if type(word) is Double:
        return settled(word.value)
    if type(word) is not int or word >> 52 & 0x7FF == 0x7FF:
        raise UnprovedError("computes with a word that is not known to be a finite double")
    return plain(Fraction(*struct.unpack("<d", word.to_bytes(8, "little"))))


def nearest(constant):
    return plain(Fraction(float(constant)))


def spacing(constant):
    """The logarithm of the distance between doubles of this size."""
    return max(FINEST, math.frexp(constant)[1] - PRECISION)


def is_exact(term):
    return term.grain >= LEAST_NORMAL and magnitude(term) <= power(PRECISION + term.grain)


def is_evenly_spaced(term):
    return term.low * term.high > 0 and spacing(term.low) == spacing(term.high)


def if_defined(operation):
    """Clang leaves lanes undefined if nothing depends on them."""
    return lambda *words, **options: None if None in words else operation(*words, **options)


class Doubles(Words):
    def __init__(self, case=None):
        super().__init__(case)
        self.mxcsr = None
        self.on_product = lambda parts: None

    def result(self, parts, to_nearest):
        """Equal operations give one word, so that a quotient is the same in every lane."""
        return self.made_once((*parts, to_nearest), lambda: self.computed(parts, to_nearest))

    def computed(self, parts, to_nearest):
        value = refine(total(*parts), NEAR)
        if magnitude(value) > power(WIDEST):
            raise UnprovedError("a double may overflow")
        if isinstance(value, Term) and not is_exact(value) and not is_evenly_spaced(value):
            nearly_exact = magnitude(value) <= power(PRECISION + 2 + value.grain)
            if nearly_exact or value.low * value.high > 0:
                value = refine(value, FAR, lambda term: is_exact(term) or is_evenly_spaced(term))
        if is_exact(value) if isinstance(value, Term) else nearest(value) == value:
            return double(value)
        known = type(self.mxcsr) is int and self.mxcsr & ROUNDING_AND_TRAPS == NEAREST_WITHOUT_TRAPS
        if not to_nearest and not known:
            raise UnprovedError("an operation may round, and does so as the caller's MXCSR says")
        low, high = map(nearest, interval(value))
        if low == high:
            return double(low)
        finest = spacing(min(abs(low), abs(high))) if low * high > 0 else FINEST
        rounded = Rounded(low, high, max(finest, value.grain))
        rounded.x, rounded.error = value, power(max(spacing(magnitude(value)) - 1, LEAST_NORMAL))
        return double(rounded)

    @if_defined
    def fma(self, a, b, c, nearest=False):
        parts = product_parts(value_of(a), value_of(b))
        self.on_product(parts)
        return self.result([*parts, (1, value_of(c))], nearest)

    def fmul(self, a, b):
        return self.fma(a, b, 0)

    @if_defined
    def fadd(self, a, b, nearest=False):
        return self.result([(1, value_of(a)), (1, value_of(b))], nearest)

    @if_defined
    def fsub(self, a, b):
        return self.result([(1, value_of(a)), (-1, value_of(b))], False)

    @if_defined
    def fneg(self, a):
        return self.made_once(("fneg", a), lambda: double(total((-1, value_of(a)))))

    def signed(self, word, bits):
        return super().signed(refine(self.congruent(word, bits), NEAR), bits)

    def sitofp(self, word, bits):
        return self.result([(1, self.signed(word, bits))], False)

    def fptosi(self, word, bits):
        value = value_of(word)
        whole = value.grain >= 0 if isinstance(value, Term) else type(value) is int
        if not whole or magnitude(value) >> bits - 1:
            raise UnprovedError("converts a double that may not fit an integer")
        return self.word(value, bits)


class UnreadDoubles(Doubles):
    """Knows only that equal operations give equal results, which is enough to compare two runs."""

    def computed(self, parts, to_nearest):
        return double(Term(-1, 1))
