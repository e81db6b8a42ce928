"""The step x - q N of the kernels on doubles, whose q is estimated with roundings."""

import math
from fractions import Fraction

from algebra.doubles import spacing
from algebra.identities import Rewriting
from algebra.polynomials import combined, of, opened, spanned, times
from algebra.terms import Product, Rounded, Sum, Term, magnitude, power

from claims.claim import require
from claims.setting import ONE

QUOTIENT = 31 << 46  # the largest


def in_digits(value, passed=None):
    return opened(value, lambda term: term.digit_of, set() if passed is None else passed)


def size_of(polynomial):
    return max(map(abs, spanned(polynomial)))


def as_polynomial(parts):
    return combined(*((weight, of(value)) for weight, value in parts))


def ancestors(values):
    found, values = set(), list(values)
    while values:
        if isinstance(term := values.pop(), Term) and term not in found:
            found.add(term)
            values += [part for _, part in term.parts] if type(term) is Sum else []
            values += [getattr(term, name, 0) for name in ("x", "y", "value")]
    return found


def newton_error(y):
    """The d of which y is the reciprocal, and the interval of 1 - d y.

    Each step is a polynomial in the error before it. Sizes tell d and the steps from their errors.
    """

    def is_d_or_earlier(term):
        return term is not y and type(term) is Rounded and not 0.01 < magnitude(term) < 1e6

    polynomial = opened(y, is_d_or_earlier, set())
    rounded = {term for monomial in polynomial for term in monomial if type(term) is Rounded}
    require(0 < len(rounded) <= 2, "the reciprocal is no step of Newton's method")
    *earlier, d = sorted(rounded, key=magnitude)
    if earlier:
        earlier_d, ends = newton_error(*earlier)
        require(earlier_d is d, "the reciprocal's steps divide by different numbers")
    else:
        seed = power(-round(math.log2(d.high)))
        ends = 1 - seed * d.high, 1 - seed * d.low
    product, parts = combined((1, ONE), (-1, of(Term(*ends)))), [(1, ONE)]
    for monomial, coefficient in times(of(d), polynomial).items():
        factors, replaced = list(monomial), ONE
        while all(term in factors for term in (d, *earlier)):
            for term in (d, *earlier):
                factors.remove(term)
            replaced = times(replaced, product if earlier else combined((1 / seed, product)))
        parts.append((-coefficient, times({tuple(factors): 1}, replaced)))
    low, high = spanned(combined(*parts))
    return d, (Fraction(math.floor(low * 2**80), 2**80), Fraction(math.ceil(high * 2**80), 2**80))


class Quotients:
    def __init__(self, form):
        self.bits, self.least_n = form.bits, form.least_n
        self.scale = power(-form.bits * (form.k - 2))  # of the leading digits
        self.n, self.reciprocals, self.errors, self.assumed = {}, {}, {}, set()

    def any_reciprocal_like(self, y, side):
        """Bounds |y N scale - 1|, and returns a new input that is within that bound."""
        d, ends = newton_error(y)
        exact = as_polynomial(self.n[side].parts(self.scale))
        off = size_of(combined((1, in_digits(d)), (-1, exact)))
        least, error = self.least_n * self.scale, max(map(abs, ends))
        self.errors[side] = error = error + (1 + error) * off / (least - off)
        low = (1 - error) / (2 * least)
        self.reciprocals[side] = Term(low, (1 + error) / least, spacing(low))
        return self.reciprocals[side]

    def assume(self, parts):
        """Intervals alone can't bound a product by the reciprocal. `divided` redeems this."""
        for _, term in parts:
            if type(term) is Product and {term.x, term.y}.intersection(self.reciprocals.values()):
                term.narrow(-QUOTIENT, QUOTIENT)
                self.assumed.add(term)

    def require_redeemed(self, values):
        """All that these depend on."""
        require(not self.assumed & ancestors(values), "a quotient has no proved bound")

    def divided(self, x, weight, result):
        """Shows that result = weight x - q N, for a q that is near their quotient."""
        side, whole = x.modulus, 1 << self.bits * len(result.digits)
        found = Rewriting([*result.parts(), *x.parts(-weight)], side, modulo=whole)
        require(len(found.require_nothing_else("a remainder").multiples) == 1, "no one quotient")
        ((sign, factor, n),) = found.multiples
        require(n is self.n[side] and factor.grain >= 0 and abs(sign) == 1, "no whole quotient")
        meant = times(of(self.reciprocals[side]), as_polynomial(x.parts(weight * self.scale)))
        passed, most, error = set(), weight * x.times, self.errors[side]
        off = size_of(combined((sign, in_digits(factor, passed)), (1, meant)))
        for term in passed & self.assumed:
            estimate = size_of(combined((1, in_digits(term)), (-1, meant))) + most * (1 + error)
            require(estimate <= QUOTIENT, "a quotient may be too large")
            self.assumed.remove(term)
        result.times = Fraction(math.ceil((off + most * error) * 2**20), 2**20)
        limit = math.ceil(result.times * 2 * self.least_n)
        require(size_of(as_polynomial(result.parts())) + limit < whole, "a remainder may overflow")
        return result.within(-limit, limit)
