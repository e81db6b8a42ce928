"""limbs_divide leaves the remainder. B is 2^64, and d a limb whose top bit is set."""

import z3
from algebra import polynomials
from algebra.identities import Number, Rewriting
from algebra.inequalities import Inequalities
from algebra.terms import Term, floor, interval, product, total
from algebra.words import LIMB, Words, each_case
from interpreter.machine import Machine

from claims.claim import claim, program, require
from claims.limbs import any_limbs

B = 1 << 64


def start(shim, case=None):
    machine = Machine(program("division", shim), Words(case))
    return machine, machine.words, Inequalities(), Term(B // 2, LIMB)


def shortfall(v, d):
    """v is the reciprocal of d if this lies in [0, d)."""
    return B * B - 1 - (B + v) * d


class Newton:
    """A step turns a shortfall e into less than e (e + 1) / B^2 + 2 B."""

    def __init__(self, shim):
        self.machine, self.words, self.known, self.divisor = start(shim)
        self.machine.hooks["reciprocal_error"] = self.reciprocal_error
        self.bound, d = B * B // 4 + B, self.known(self.divisor)
        self.known.multiply((B - d, d - B // 2))

    def require_limb(self, word, limit, known_multiples=()):
        """The word is v, whose shortfall is at most `limit`. All else is forgotten."""
        value, known = self.words.congruent(word, 64), self.known
        wraps, d = value.low >> 64, known(self.divisor)
        v = known(value) - wraps * B
        known.multiply((v - B, d), *((v - multiple, d) for multiple in known_multiples))
        right = v < B, shortfall(v, d) > -1, shortfall(v, d) < limit + 1
        require(known.show(*right), "the reciprocal may be wrong")
        if isinstance(excess := floor(value, 64), Term):
            excess.narrow(wraps, wraps)
        value.narrow(wraps * B, wraps * B + LIMB)
        self.known = Inequalities(value)
        return total((1, value), (-B, wraps))

    def reciprocal_error(self, at, word, by):
        require(by is self.divisor, "divides by another number")
        self.v = self.require_limb(word, self.bound)
        e = total((1, B * B - 1), (-B, by), (-1, product(self.v, by)))
        got = self.words.concat([(half, 64) for half in self.machine.run(at, word, by)])
        wrong = polynomials.residue(total((1, self.words.congruent(got, 128)), (-1, e)), 128)
        require(wrong == 0, "the reciprocal's error is wrong")
        e.narrow(0, self.bound)
        known = self.known
        v, d, whole = known(self.v), known(by), known.floor(known(e), 64)
        dropped = whole * v - B * known.floor(whole * v, 64)
        known.multiply((whole, known(e)), (whole, self.bound - known(e)), (whole, v))
        known.multiply((dropped, d), (LIMB - dropped, d))
        self.bound = self.bound * (self.bound + 1) // B**2 + 2 * B
        return [self.words.extract(e, at, 64) for at in (0, 64)]


def prove_reciprocal(shim):
    steps = Newton(shim)
    result = steps.machine.call("reciprocal", steps.divisor)
    d, v = steps.known(steps.divisor), steps.known(steps.v)
    steps.require_limb(result, d - 1, [v + units for units in range(8)])


def prove_divide_pair(shim):
    """The argument is that of Moller and Granlund's theorem 2."""

    def prove(case):
        machine, words, known, divisor = start(shim, case)
        *_, by = inputs = Term(0, LIMB), Term(0, LIMB), Term(0, LIMB), divisor
        high, low, v, d = map(known, inputs)
        known.assume(high <= d - 1, shortfall(v, d) >= 0, shortfall(v, d) <= d - 1)
        at = machine.memory.provide(inputs[:1])
        q = known(words.congruent(machine.call("divide_pair", at, inputs[1], by, inputs[2]), 64))
        rest = known(words.unsigned(*machine.memory.read(at, 1), 64))
        known.assume(*(known(mask) == value for mask, value in words.assumed))
        estimate = high * (B + v) + low
        fraction = estimate - B * known.floor(estimate, 64)
        known.multiply((high, shortfall(v, d)), (high, d - 1 - shortfall(v, d)), (d - 1 - high, d))
        known.multiply((low, B - d), (LIMB - low, B - d), (fraction, d), (LIMB - fraction, d))
        known.multiply((B - d - fraction, d), (B - d - fraction, B - d), (B - fraction, B - d))
        known.multiply((q + 1, d), (q - B, d))
        wraps = [whole + high for _, whole in known.floors.values()]
        known.whole(*(each + offset for each in wraps for offset in range(-1, 3)))
        right = q * d + rest == high * B + low, rest < d, q > -1, q < B
        require(known.show(*right), "a quotient of two limbs may be wrong")
        return words

    each_case(prove)


def prove_chains(shim, limbs):
    """limbs_subtract_product, and limbs_add_masked in place."""
    for mask in (None, 0, LIMB):
        machine, words, _, _ = start(shim)
        x, y, q = any_limbs(limbs), any_limbs(limbs), Term(0, LIMB)
        at, other = machine.memory.provide(x.digits), machine.memory.provide(y.digits, False)
        if mask is None:
            carry = total(
                (
                    -1,
                    words.unsigned(machine.call("limbs_subtract_product", at, other, q, limbs), 64),
                )
            )
            change = [(weight, product(q, digit)) for weight, digit in y.parts()]
        else:
            carry = words.unsigned(machine.call("limbs_add_masked", at, at, other, mask, limbs), 64)
            change = y.parts(-(mask & 1))
        result = Number(
            [*(words.unsigned(w, 64) for w in machine.memory.read(at, limbs)), carry], 64
        )
        Rewriting([*result.parts(), *x.parts(-1), *change], None).require_nothing_else("a sum")


class Window:
    """Numbers are counted in units of the divisor's top limb. All below that is one fraction."""

    def __init__(self, shim, limbs, case):
        self.machine, self.words, self.known, self.top = start(shim, case)
        self.memory, self.limbs = self.machine.memory, limbs
        self.reciprocal, self.high = any_limbs(2).digits
        self.at = self.memory.provide([*[None] * limbs, self.high])
        self.divisor = self.memory.provide([*any_limbs(limbs - 1).digits, self.top], False)
        self.d = self.known(self.top) + self.known.fraction()
        contracts = "limbs_subtract_product", "limbs_add_masked", "divide_pair", "limb_zero_mask"
        self.machine.hooks |= {name: getattr(self, name) for name in contracts}
        self.renew()

    def renew(self):
        self.cells = any_limbs(self.limbs).digits
        self.memory.write(self.at, self.cells)
        self.value = self.known(self.cells[-1]) + self.known.fraction()

    def require_unchanged(self):
        require(self.memory.read(self.at, self.limbs) == self.cells, "the window is overwritten")

    def add(self, amount, *arguments):
        require(arguments == (self.at, self.divisor, self.limbs), "works on other numbers")
        self.require_unchanged()
        before = self.value
        self.renew()
        self.known.assume(self.value == before + amount)

    def limbs_subtract_product(self, _, r, x, word, count):
        known, borrow = self.known, Term(0, LIMB)
        self.q = q = known(self.words.unsigned(word, 64))
        fraction = self.d - known(self.top)
        known.multiply((q, fraction), (q, 1 - fraction), (LIMB - q, known(self.top)))
        known.multiply((q - LIMB, self.d), (q - LIMB, fraction), (q - LIMB, known(self.top)))
        known.whole(*(known(self.high) - known(borrow) + offset for offset in range(3)))
        self.add(B * known(borrow) - q * self.d, r, x, count)
        return borrow

    def limbs_add_masked(self, _, r, x, y, mask, count):
        require(r == x and mask in (0, LIMB), "adds by what may be no mask")
        carry = Term(0, 1)
        self.add((mask & 1) * self.d - B * self.known(carry), r, y, count)
        return carry

    def divide_pair(self, _, at, low, by, reciprocal):
        require(by is self.top and reciprocal is self.reciprocal, "divides by another number")
        results = any_limbs(2).digits
        q, rest, high, low, d = map(self.known, (*results, *self.memory.read(at, 1), low, by))
        exact = z3.And(q * d + rest == high * B + low, rest <= d - 1)
        self.known.assume(z3.Or(high >= d, exact))
        self.known.whole(high - d)
        self.memory.write(at, results[1:])
        return results[0]

    def limb_zero_mask(self, _, word):
        mask, (x, y) = Term(-1, 0), map(self.known, word.sides)
        self.known.assume((self.known(mask) == -1) == (x == y))
        return self.words.hidden(mask)

    def prove(self):
        known, d = self.known, self.d
        known.assume((whole := known(self.high) * B + self.value) < B * d)
        self.machine.call("reduce_window", self.at, self.divisor, self.limbs, self.reciprocal)
        known.assume(*(known(mask) == value for mask, value in self.words.assumed))
        self.require_unchanged()
        congruent = z3.Or([self.value == whole - (self.q - less) * d for less in range(3)])
        require(known.show(congruent, self.value < d), "a window's remainder may be wrong")
        return self.words


def prove_window(shim, limbs):
    """reduce_window, by Knuth's theorem B."""
    each_case(lambda case: Window(shim, limbs, case).prove())
    return claim(prove_chains, limbs), claim(prove_divide_pair), claim(prove_zero_mask)


def prove_zero_mask(shim):
    for word, mask in ((0, LIMB), (Term(1, B // 2 - 1), 0), (Term(B // 2, LIMB), 0)):
        require(start(shim)[0].call("limb_zero_mask", word) == mask, "the mask for zero is wrong")


def moved(words, limbs, up, down, count):
    whole = words.concat([(0, up), *((limb, 64) for limb in limbs), (0, 128)])
    return [words.extract(whole, down + 64 * i, 64) for i in range(count)]


def prove_shifted(shim, length, limbs, shift):
    machine, words, _, _ = start(shim)
    memory, x, y = machine.memory, any_limbs(length).digits, any_limbs(limbs).digits
    y[-1].narrow(B // 2 >> shift, LIMB >> shift)
    divisor, left = moved(words, y, shift, 0, limbs), moved(words, x, shift, 0, length + 1)
    (least, _), (_, most) = (interval(words.unsigned(n[-1], 64)) for n in (divisor, left))
    require(most < least >= B // 2, "the first quotient may not fit a limb")
    inverse = Term(0, LIMB)

    def same(got, expected):
        if got != expected and list(map(words.normal, got)) == list(map(words.normal, expected)):
            expected[:] = got  # the next comparison is quick
        return got == expected

    def reciprocal(_, d):
        require(same([d], divisor[-1:]), "divides by another number")
        return inverse

    def reduce_window(_, at, d, count, v):
        right = count == limbs and v is inverse and same(memory.read(d, limbs), divisor)
        right = right and same(memory.read(at, limbs + 1), left[-limbs - 1 :])
        require(right, "a window holds the wrong limbs")
        left[-limbs - 1 :] = rest = any_limbs(limbs).digits
        memory.write(at, rest)

    machine.hooks |= {"reciprocal": reciprocal, "reduce_window": reduce_window}
    out, scratch = memory.provide([*x, None]), memory.provide([None] * limbs)
    machine.call("limbs_divide", out, out, length, memory.provide(y, False), limbs, scratch)
    right = len(left) == limbs and same(
        memory.read(out, limbs), moved(words, left, 0, shift, limbs)
    )
    require(right, "the remainder is wrong")


def prove_remainder(shim, length, limbs):
    """Both numbers are shifted until the divisor is full, and the remainder is shifted back."""
    for shift in range(64):
        prove_shifted(shim, length, limbs, shift)
    return claim(prove_reciprocal), claim(prove_window, limbs)
