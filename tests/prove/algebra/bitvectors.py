"""Machine words as Z3's bit-vectors, for code without products. A word may be an int, or None."""

import operator

import z3
from interpreter.ir import UnprovedError

BINARY = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor")},
    "and": operator.and_,
    "or": operator.or_,
    "shl": operator.lshift,
    "lshr": z3.LShR,
    "ashr": operator.rshift,
}
COMPARE = {
    "eq": operator.eq,
    "ne": operator.ne,
    **{f"s{name}": getattr(operator, name) for name in ("lt", "le", "gt", "ge")},
    **{f"u{name}": getattr(z3, f"U{name.upper()}") for name in ("lt", "le", "gt", "ge")},
}


def vector(word, bits):
    if word is None:
        return z3.FreshConst(z3.BitVecSort(bits))
    return z3.BitVecVal(word, bits) if type(word) is int else word


def full_adder(subtract, x, y, carry):
    """(x + y + carry, carry out) or (x - y - carry, borrow out), by arithmetic one bit wider."""
    x, y, carry = z3.ZeroExt(1, x), z3.ZeroExt(1, y), z3.ZeroExt(64, carry)
    wide = x - y - carry if subtract else x + y + carry
    return z3.Extract(63, 0, wide), z3.Extract(64, 64, wide)


class BitVectors:
    def __init__(self, cut=None):
        self.cut = cut
        """May swap what comes out of a right shift, as carries do, for an equal word."""

    def constant(self, word):
        word = z3.simplify(vector(word, 64))
        return word.as_long() if z3.is_bv_value(word) else None

    def extract(self, word, start, count):
        if word is None or type(word) is int:
            return word and word >> start & (1 << count) - 1
        return word if count == word.size() else z3.Extract(start + count - 1, start, word)

    def concat(self, parts):
        whole = z3.Concat([vector(*part) for part in reversed(parts)]) if parts[1:] else parts[0][0]
        return self.constant(whole) if all(type(word) is int for word, _ in parts) else whole

    def sext(self, word, old, new):
        return z3.SignExt(new - old, vector(word, old))

    def binary(self, name, x, y, bits):
        if name not in BINARY:
            raise UnprovedError(f"no model of {name} on these operands")
        result = BINARY[name](vector(x, bits), vector(y, bits))
        return self.cut(result) if self.cut and name == "lshr" else result

    def compare(self, test, x, y, bits):
        holds = COMPARE[test](vector(x, bits), vector(y, bits))
        return z3.If(holds, vector(1, 1), vector(0, 1))

    def select(self, test, x, y, bits):
        return z3.If(vector(test, 1) == 1, vector(x, bits), vector(y, bits))

    def full_adder(self, subtract, x, y, carry):
        return full_adder(subtract, vector(x, 64), vector(y, 64), vector(carry, 1))

    def hidden(self, word):
        return word
