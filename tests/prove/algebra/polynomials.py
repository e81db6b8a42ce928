"""Polynomials in terms, for the few arguments that are not linear.

One is a dict from monomials to coefficients, and a monomial is a tuple of terms, newest first.
"""

from fractions import Fraction

from interpreter.ir import UnprovedError

from algebra.terms import Product, Rounded, Sum, Term, interval, plain, scaled, settled

MOST_STEPS = 200
ROUNDING, UNDERFLOW = Fraction(1, 1 << 53), Fraction(1, 1 << 1022)


def of(value):
    value = settled(value)
    return {(value,): 1} if isinstance(value, Term) else {(): value}


def combined(*parts):
    """The sum of (weight, polynomial) pairs."""
    result = {}
    for weight, polynomial in parts:
        for monomial, coefficient in polynomial.items():
            result[monomial] = result.get(monomial, 0) + weight * coefficient
    return {monomial: plain(c) for monomial, c in result.items() if c}


def times(p, q):
    return combined(
        *(
            (c * d, {tuple(sorted(m + n, key=lambda term: term.age)): 1})
            for m, c in p.items()
            for n, d in q.items()
        )
    )


def substituted(polynomial, term, replacement):
    parts = []
    for monomial, coefficient in polynomial.items():
        rest = {tuple(other for other in monomial if other is not term): 1}
        for _ in range(monomial.count(term)):
            rest = times(rest, replacement)
        parts.append((coefficient, rest))
    return combined(*parts)


def definition(term):
    if type(term) is Sum:
        return combined((1, of(term.constant)), *((w, of(part)) for w, part in term.parts))
    if type(term) is Product:
        return times(of(term.x), of(term.y))
    raise UnprovedError("an estimate depends on more than its leading digits")


def spanned(polynomial):
    low = high = 0
    for monomial, coefficient in polynomial.items():
        ends = 1, 1
        for term in monomial:
            corners = [x * y for x in ends for y in interval(term)]
            ends = min(corners), max(corners)
        least, most = scaled(coefficient, *ends)
        low, high = low + least, high + most
    return low, high


def opened(value, is_leaf, passed):
    """The value in its leaves, and a new input for each rounding. Adds the others to `passed`."""
    polynomial = of(value)
    while inner := [t for m in polynomial for t in m if type(t) is not Term and not is_leaf(t)]:
        term = min(inner, key=lambda term: term.age)
        passed.add(term)
        if type(term) is not Rounded:
            replacement = definition(term)
        elif (
            term.error <= 2 * ROUNDING * min(map(abs, interval(term))) and term.low * term.high > 0
        ):
            replacement = combined((1, of(term.x)), (term.error, of(Term(-1, 1))))
        else:
            factor = combined((1, of(1)), (ROUNDING, of(Term(-1, 1))))
            replacement = combined((1, times(of(term.x), factor)), (UNDERFLOW, of(Term(-1, 1))))
        polynomial = substituted(polynomial, term, replacement)
    return polynomial


def residue(value, bits, negated_inverses=()):
    """The constant to which a whole value is congruent modulo 2^bits, or None.

    `negated_inverses` has pairs of terms whose product is congruent to -1.
    """
    polynomial = of(value)
    for _ in range(MOST_STEPS):
        parts = []
        for monomial, coefficient in polynomial.items():
            factors = list(monomial)
            for x, y in negated_inverses:
                if x in factors and y in factors:
                    factors.remove(x)
                    factors.remove(y)
                    coefficient = -coefficient
            parts.append((coefficient, {tuple(factors): 1}))
        polynomial = {m: c % (1 << bits) for m, c in combined(*parts).items() if c % (1 << bits)}
        terms = [term for monomial in polynomial for term in monomial]
        if not terms:
            return polynomial.get((), 0)
        if not (inner := [term for term in terms if type(term) in (Sum, Product)]):
            break
        term = min(inner, key=lambda term: term.age)
        polynomial = substituted(polynomial, term, definition(term))
    return None
