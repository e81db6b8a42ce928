"""Machine words as exact integers, for machine.py.

A word is an int; None; Bits; or a Term, which need only be congruent to it. So sums and products
never wrap. Where a word's own value counts and its interval is too wide, a floor takes off the
excess, and stays in the identity unless the code accounts for it.
"""

from interpreter.ir import UnprovedError

from algebra import polynomials
from algebra.terms import (
    Term,
    floor,
    interval,
    make_sum,
    product,
    product_of_terms,
    refine,
    remainder,
    settled,
    total,
)

LIMB = (1 << 64) - 1
HALF = 52  # the bits of IFMA's factors, and of each half of its product


class Bits(tuple):
    """Slices of other words, from the lowest: (position, count, source, the source's first bit)."""


class Xor(Term):
    """Of no use until one of its sides is taken out again."""

    __slots__ = ("sides",)


def slices(word, bits):
    word = Term(0, (1 << bits) - 1) if word is None else settled(word)
    if type(word) is Bits:
        return word
    low, high = interval(word)
    return [(0, min(bits, high.bit_length()) if low >= 0 else bits, word, 0)]


def cut(pieces, start, count, position):
    """Those bits of the slices, moved to that position."""
    for at, length, source, first in pieces:
        begin, end = max(at, start), min(at + length, start + count)
        if begin < end:
            yield position + begin - start, end - begin, source, first + begin - at


def joined(pieces, bits):
    merged, constant = [], 0
    for at, count, source, first in sorted(pieces, key=lambda piece: piece[0]):
        if type(source) is int:
            constant |= (source >> first & (1 << count) - 1) << at
            continue
        if merged:
            old_at, old_count, old_source, old_first = merged[-1]
            if source is old_source and (at, first) == (old_at + old_count, old_first + old_count):
                at, count, first = old_at, old_count + count, merged.pop()[3]
        merged.append((at, count, source, first))
    if not merged:
        return constant
    if not constant and len(merged) == 1 and merged == slices(merged[0][2], bits):
        return merged[0][2]
    ones = [(at, count, constant, at) for at, count in runs(constant)]
    return Bits(sorted(merged + ones, key=lambda piece: piece[0]))


def runs(mask):
    """The position and the length of each run of ones."""
    while mask:
        lowest = mask & -mask
        run = mask & ~(mask + lowest)
        yield lowest.bit_length() - 1, run.bit_count()
        mask ^= run


class Words:
    def __init__(self, case=None):
        self.made = {}
        self.case, self.assumed = case, []
        """The values to take for secret masks, in order, and each mask with its value."""

    def made_once(self, key, make):
        if key not in self.made:
            self.made[key] = make()
        return settled(self.made[key])

    def field(self, source, first, count):
        return self.made_once(
            (source, first, count), lambda: remainder(floor(source, first), count)
        )

    def congruent(self, word, bits):
        """A slice that reaches the top needs no end."""
        if isinstance(word, Term):
            return word.low if word.low == word.high else word
        if type(word) is Bits and sum(word[-1][:2]) == bits:
            at, _, source, first = word[-1]
            return total((1, self.unsigned(Bits(word[:-1]), bits)), (1 << at, floor(source, first)))
        return self.unsigned(word, bits) if word is None or type(word) is Bits else settled(word)

    def unsigned(self, word, bits):
        if type(word) is Bits:
            return self.made_once(
                word, lambda: total(*((1 << at, self.field(x, i, n)) for at, n, x, i in word))
            )
        if word is None:
            return Term(0, (1 << bits) - 1)
        if type(word) is int:
            return word % (1 << bits)
        return (
            settled(word) if word.low >= 0 and not word.high >> bits else self.field(word, 0, bits)
        )

    def signed(self, word, bits):
        half = 1 << bits - 1
        value = self.congruent(word, bits)
        value = total((1, value), (-2 * half, floor(total((1, value), (1, half)), bits)))
        if isinstance(value, Term):
            value.narrow(-half, half - 1)
        return value

    def normal(self, word):
        """A limb in a form that can be compared."""
        return joined(slices(word, 64), 64)

    def word(self, value, bits):
        return value % (1 << bits) if type(value) is int else value

    def constant(self, word):
        word = settled(word)
        return word if type(word) is int and word >= 0 else None

    def extract(self, word, start, count):
        if type(word) is int:
            return word >> start & (1 << count) - 1
        if word is None or (start == 0 and type(word) is not Bits):
            return word
        return joined(cut(slices(word, start + count), start, count, 0), count)

    def concat(self, parts):
        if len(parts) == 1:
            return parts[0][0]
        pieces, at = [], 0
        for word, bits in parts:
            pieces += cut(slices(word, bits), 0, bits, at)
            at += bits
        return joined(pieces, at)

    def sext(self, word, old, new):
        return self.word(self.signed(word, old), new)

    def binary(self, name, x, y, bits):
        if name == "mul" and type(y) is int and y.bit_count() == 1:
            name, y = "shl", y.bit_length() - 1
        if name in ("add", "sub", "mul"):
            x, y = (self.small(self.congruent(word, bits), bits) for word in (x, y))
            sign = 1 if name == "add" else -1
            return self.word(product(x, y) if name == "mul" else total((1, x), (sign, y)), bits)
        if name in ("shl", "lshr", "ashr") and type(y) is int and y < bits:
            if name == "ashr":
                return self.word(floor(self.signed(x, bits), y), bits)
            start, position = (0, y) if name == "shl" else (y, 0)
            return joined(cut(slices(x, bits), start, bits - y, position), bits)
        x, y = (y, x) if type(x) is int else (x, y)
        if name == "and" and type(y) is int:
            whole = slices(x, bits)
            return joined([p for at, count in runs(y) for p in cut(whole, at, count, at)], bits)
        if name == "and":
            return Term(0, min(interval(self.unsigned(word, bits))[1] for word in (x, y)))
        if name == "or" and y == (1 << bits) - 1:
            return y
        if name == "or":
            return self.either(x, y, bits)
        if name == "xor":
            return self.xor(x, y, bits)
        raise UnprovedError(f"no model of {name} on these operands")

    def small(self, value, bits):
        """A constant such as -1 is meant as that."""
        return value - (value >> bits - 1 << bits) if type(value) is int else value

    def either(self, x, y, bits):
        pieces = [p for word in (x, y) for p in cut(slices(word, bits), 0, bits, 0)]
        masks = [
            ((1 << n) - 1 & (source >> i if type(source) is int else -1)) << at
            for at, n, source, i in pieces
        ]
        if sum(masks).bit_count() != sum(mask.bit_count() for mask in masks):
            raise UnprovedError("no model of `or` on bits that may overlap")
        return joined(pieces, bits)

    def xor(self, x, y, bits):
        if type(y) is int:
            value = self.congruent(x, bits)
            if y == (1 << bits) - 1:
                return self.word(total((-1, value), (1, -1)), bits)
            if (low := polynomials.residue(value, y.bit_length())) is not None:
                return self.word(total((1, value), (1, (low ^ y) - low)), bits) if y else x
        for whole, side in ((x, y), (y, x)):
            if type(whole) is Xor and side is not None and side in whole.sides:
                return whole.sides[1 - whole.sides.index(side)]
        result = Xor(0, (1 << bits) - 1)
        result.sides = x, y
        return result

    def compare(self, test, x, y, bits):
        if test in ("eq", "ne"):
            low, high = interval(total((1, self.unsigned(x, bits)), (-1, self.unsigned(y, bits))))
            if low == high or low > 0 or high < 0:
                return int((low == 0) == (test == "eq"))
        if test[-2:] not in ("lt", "gt"):
            raise UnprovedError(f"no model of the comparison {test}")
        value = self.signed if test[0] == "s" else self.unsigned
        x, y = (x, y) if test[-2:] == "lt" else (y, x)
        return total((-1, floor(total((1, value(x, bits)), (-1, value(y, bits))), bits)))

    def select(self, *_):
        raise UnprovedError("no model of a choice that depends on the operands")

    def full_adder(self, subtract, x, y, carry):
        sign = -1 if subtract else 1
        whole = total((1, self.unsigned(x, 64)), (sign, self.unsigned(y, 64)), (sign, carry))
        if interval(whole)[1] == 1 << 64:  # a product's high half, and two carries
            whole = refine(whole, 20)
        return self.word(whole, 64), total((sign, floor(whole, 64)))

    def full_product(self, x, y):
        whole = product(self.unsigned(x, 64), self.unsigned(y, 64))
        return self.word(whole, 64), floor(whole, 64)

    def hidden(self, word):
        """What leaves an asm statement. Secret masks all do, and each value is a case."""
        if self.case is None or not isinstance(word, Term) or interval(word) != (-1, 0):
            return word
        value = (*self.case, 0)[min(len(self.assumed), len(self.case))]
        self.assumed.append((word, value))
        return self.word(value, 64)

    def factor(self, word):
        if isinstance(word, Term) and 0 <= word.low < word.high < 1 << HALF:
            return word
        return self.unsigned(self.extract(word, 0, HALF) if type(word) is Bits else word, HALF)

    def halves(self, x, y):
        """The product of the low 52 bits of each, and its high half."""
        x, y = self.factor(x), self.factor(y)
        whole = product(x, y) if type(x) is int or type(y) is int else product_of_terms(x, y)
        return whole, floor(whole, HALF)

    def add_low(self, sum_, x, y):
        whole, high = self.halves(x, y)
        sum_ = self.congruent(sum_, 64)
        if type(high) is int:
            return total((1, sum_), (1, whole), (-1 << HALF, high))
        low, most = interval(sum_)
        parts = (1, whole), (-1 << HALF, high)
        if type(sum_) is int:
            return make_sum(parts, sum_, low, most + (1 << HALF) - 1)
        return make_sum(((1, sum_), *parts), 0, low, most + (1 << HALF) - 1)

    def add_high(self, sum_, x, y):
        high, sum_ = self.halves(x, y)[1], self.congruent(sum_, 64)
        if type(high) is int or type(sum_) is int:
            return total((1, sum_), (1, high))
        return make_sum(((1, sum_), (1, high)), 0, sum_.low + high.low, sum_.high + high.high)


def each_case(prove):
    """Calls prove(case), which returns its Words, for every combination of secret masks."""
    cases = [()]
    while cases:
        case = cases.pop()
        taken = [value for _, value in prove(case).assumed]
        cases += [(*taken[:i], -1) for i in range(len(case), len(taken))]
