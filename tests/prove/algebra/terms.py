"""Exact numbers that depend on the inputs, each with an interval.

A *value* is a Term or a constant, which is an int or a Fraction. Terms are numbered as they are
made, so a term depends on older ones only.
"""

import heapq
import itertools
import math
from fractions import Fraction

serial = itertools.count()


class Term:
    """An input, unless it is of a subclass. It is a multiple of 2^grain, from low to high."""

    __slots__ = ("age", "digit_of", "floors", "grain", "high", "low", "products")

    def __init__(self, low, high, grain=0):
        self.age, self.low, self.high, self.grain = -next(serial), low, high, grain
        self.digit_of = self.floors = self.products = None

    def narrow(self, low, high):
        unit = power(self.grain)
        self.low = max(self.low, plain(-(-low // unit) * unit))
        self.high = min(self.high, plain(high // unit * unit))


class Sum(Term):
    __slots__ = ("constant", "parts")  # (weight, term)


class Product(Term):
    __slots__ = ("x", "y")


class Floor(Term):
    """The whole part of x / 2^shift."""

    __slots__ = ("shift", "x")


class Rounded(Term):
    """The double that is nearest to x, and so within `error` of it."""

    __slots__ = ("error", "x")


def plain(constant):
    return constant.numerator if constant.denominator == 1 else constant


def power(exponent):
    return 1 << exponent if exponent >= 0 else Fraction(1, 1 << -exponent)


def settled(value):
    """The constant, if its interval leaves a term no choice."""
    return value.low if isinstance(value, Term) and value.low == value.high else value


def interval(value):
    return (value.low, value.high) if isinstance(value, Term) else (value, value)


def magnitude(value):
    return max(map(abs, interval(value)))


def grain_of(constant):
    top, bottom = constant.numerator, constant.denominator
    return (top & -top).bit_length() - bottom.bit_length() if top else math.inf


def scaled(weight, low, high):
    return (weight * low, weight * high) if weight > 0 else (weight * high, weight * low)


def make_sum(parts, constant, low, high, grain=0):
    if low == high:
        return low
    term = Sum(low, high, grain)
    term.parts, term.constant = parts, constant
    return term


def total(*parts):
    """The sum of (weight, value) pairs."""
    weights, constant = {}, 0
    for weight, value in parts:
        if isinstance(value := settled(value), Term):
            weights[value] = weights.get(value, 0) + weight
        else:
            constant += weight * value
    parts = tuple((plain(weight), term) for term, weight in weights.items() if weight)
    if not constant and len(parts) == 1 and parts[0][0] == 1:
        return parts[0][1]
    low = high = constant = plain(constant)
    grain = grain_of(constant)
    for weight, term in parts:
        least, most = scaled(weight, term.low, term.high)
        low, high, grain = low + least, high + most, min(grain, grain_of(weight) + term.grain)
    return make_sum(parts, constant, plain(low), plain(high), grain)


def product_of_terms(x, y):
    """The same term for the same factors, so that equal products cancel."""
    if x.age > y.age:
        x, y = y, x
    if x.products is None:
        x.products = {}
    if (term := x.products.get(y)) is None:
        if x.low >= 0 and y.low >= 0:
            low, high = x.low * y.low, x.high * y.high
        else:
            corners = x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high
            low, high = min(corners), max(corners)
        term = x.products[y] = Product(low, high, x.grain + y.grain)
        term.x, term.y = x, y
    return term


def as_factor(value):
    """Opens a multiple, and a known digit plus another value. Any other sum stays whole."""
    if type(value) is Sum and not value.constant and not value.digit_of:
        parts = value.parts
        if len(parts) == 1 or (len(parts) == 2 and any(term.digit_of for _, term in parts)):
            return [(v * w, x) for v, term in parts for w, x in as_factor(term)]
    return ((1, value),)


def product_parts(x, y):
    x, y = settled(x), settled(y)
    if not isinstance(x, Term) or not isinstance(y, Term):
        return [(y, x) if isinstance(x, Term) else (x, y)]
    return [(v * w, product_of_terms(a, b)) for v, a in as_factor(x) for w, b in as_factor(y)]


def product(x, y):
    return total(*product_parts(x, y))


def floor(x, shift):
    if not isinstance(x, Term):
        return x >> shift
    if not shift:
        return x
    if (low := x.low >> shift) == (high := x.high >> shift):
        return low
    if type(x) is Floor:
        return floor(x.x, x.shift + shift)
    if x.floors is None:
        x.floors = {}
    if (term := x.floors.get(shift)) is None:
        term = x.floors[shift] = Floor(low, high)
        term.x, term.shift = x, shift
    return term


def remainder(x, bits):
    """x mod 2^bits."""
    rest = total((1, x), (-1 << bits, floor(x, bits)))
    if isinstance(rest, Term) and rest is not x:
        rest.narrow(0, (1 << bits) - 1)
    return rest


class Form:
    """A weighted sum of terms, in which the newest is replaced by what it is made of."""

    def __init__(self, parts=()):
        self.weights, self.ages, self.constant = {}, [], 0
        for weight, value in parts:
            self.add(weight, value)

    def add(self, weight, value):
        if value in self.weights:
            self.weights[value] += weight
        elif not isinstance(value, Term):
            self.constant += weight * value
        elif value.low == value.high:
            self.constant += weight * value.low
        else:
            self.weights[value] = weight
            heapq.heappush(self.ages, (value.age, value))

    def add_sum(self, weight, term):
        for factor, part in term.parts:
            self.add(weight if factor == 1 else plain(weight * factor), part)
        if term.constant:
            self.constant += weight * term.constant

    def __iter__(self):
        while self.ages:
            term = heapq.heappop(self.ages)[1]
            yield self.weights.pop(term), term


class Estimate(Form):
    """Also opens floors and roundings, and keeps what they may lose as an interval."""

    def __init__(self, parts):
        self.low = self.high = 0  # of all but the constant
        self.loss, self.leaves = (0, 0), []
        super().__init__(parts)

    def count(self, weight, low, high, sign=1):
        low, high = scaled(weight, low, high)
        self.low, self.high = self.low + sign * low, self.high + sign * high
        return low, high

    def add(self, weight, value):
        old = self.weights.get(value, 0)
        super().add(weight, value)
        if value in self.weights:
            self.count(old, value.low, value.high, -1)
            self.count(old + weight, value.low, value.high)

    def lose(self, weight, low, high):
        low, high = self.count(weight, low, high)
        self.loss = self.loss[0] + low, self.loss[1] + high

    def steps(self):
        """Opens one term after another, and gives the interval after each."""
        for weight, term in self:
            if not weight:
                continue
            if term.digit_of or type(term) not in (Sum, Floor, Rounded):
                self.leaves.append((weight, term))
                continue
            self.count(weight, term.low, term.high, -1)
            if type(term) is Sum:
                self.add_sum(weight, term)
            elif type(term) is Floor:
                weight = plain(Fraction(weight, 1 << term.shift))
                self.add(weight, term.x)
                self.lose(weight, 1 - (1 << term.shift), 0)
            else:
                self.add(weight, term.x)
                self.lose(weight, -term.error, term.error)
            yield self.low + self.constant, self.high + self.constant


def refine(value, most_steps, enough=lambda term: False):
    """Narrows a sum's interval by what cancels within it."""
    if type(value) is Sum:
        estimate = Estimate([*value.parts, (1, value.constant)])
        for low, high in itertools.islice(estimate.steps(), most_steps):
            if low > value.low or high < value.high:
                value.narrow(low, high)
                if enough(value):
                    break
    return settled(value)
