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
        right = v < B, shortfall(v, d) >= 0, shortfall(v, d) <= limit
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
        known.assume(high < d, shortfall(v, d) >= 0, shortfall(v, d) < d)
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
        right = q * d + rest == high * B + low, rest < d, q >= 0, q < B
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


def prove_window(shim, limbs):
    """reduce_window is Knuth's theorem B. All of a number below its top limb is one variable."""
    place = B ** (limbs - 1)

    def prove(case):
        machine, words, known, top = start(shim, case)
        memory, reciprocal, high = machine.memory, Term(0, LIMB), Term(0, LIMB)
        window, divisor = (
            memory.provide([*[None] * limbs, high]),
            [*any_limbs(limbs - 1).digits, top],
        )
        divisor_at, d = (
            memory.provide(divisor, False),
            known(top) * place + known(Term(0, place - 1)),
        )
        held = []

        def hold():
            memory.write(window, cells := any_limbs(limbs).digits)
            held[:] = cells, known(cells[-1]) * place + known(Term(0, place - 1))
            return held[1]

        def changed(by, carry_weight, *arguments):
            require(arguments == (window, divisor_at, limbs), "works on other numbers")
            require(memory.read(window, limbs) == held[0], "changes the window by other means")
            before, carry = held[1], Term(0, LIMB)
            known.assume(hold() + carry_weight * B * place * known(carry) == before + by)
            return carry

        def subtract_product(_, r, x, word, count):
            quotients.append(q := known(words.unsigned(word, 64)))
            for each in (q, q - 2):
                known.multiply(
                    (each, d - known(top) * place), (each, (known(top) + 1) * place - 1 - d)
                )
            known.multiply((LIMB - q, known(top)), (q - LIMB, d), (q, d), (q - 2, d))
            return changed(-q * d, -1, r, x, count)

        def add_masked(_, r, x, y, mask, count):
            require(r == x and mask in (0, LIMB), "adds by what may be no mask")
            return changed((mask & 1) * d, 1, r, y, count)

        def divide_pair(_, at, low, by, inverse):
            require(by is top and inverse is reciprocal, "divides by another number")
            (upper,), q, rest = memory.read(at, 1), Term(0, LIMB), Term(0, LIMB)
            exact = known(q) * known(by) + known(rest) == known(upper) * B + known(low)
            known.assume(
                z3.Implies(known(upper) < known(by), z3.And(exact, known(rest) < known(by)))
            )
            memory.write(at, [rest])
            return q

        def zero_mask(_, word):
            mask, (x, y) = Term(-1, 0), word.sides
            known.assume((known(mask) == -1) == (known(x) == known(y)))
            return words.hidden(mask)

        whole, quotients = known(high) * B * place + hold(), []
        known.assume(whole < B * d)
        machine.hooks |= {
            "limbs_subtract_product": subtract_product,
            "limbs_add_masked": add_masked,
        }
        machine.hooks |= {"divide_pair": divide_pair, "limb_zero_mask": zero_mask}
        machine.call("reduce_window", window, divisor_at, limbs, reciprocal)
        known.assume(*(known(mask) == value for mask, value in words.assumed))
        rest, (q,) = held[1], quotients
        congruent = z3.Or([rest == whole - (q - less) * d for less in range(3)])
        require(memory.read(window, limbs) == held[0], "changes the window by other means")
        require(known.show(congruent, rest < d), "a window's remainder may be wrong")
        return words

    each_case(prove)
    return claim(prove_chains, limbs), claim(prove_divide_pair), claim(prove_zero_mask)


def prove_zero_mask(shim):
    for word, mask in ((0, LIMB), (Term(1, B // 2 - 1), 0), (Term(B // 2, LIMB), 0)):
        require(start(shim)[0].call("limb_zero_mask", word) == mask, "the mask for zero is wrong")


def prove_remainder(shim, length, limbs):
    """Both numbers are shifted until the divisor is full, and the remainder is shifted back."""
    for shift in range(64):
        machine, words, _, _ = start(shim)
        memory, x, y = machine.memory, any_limbs(length).digits, any_limbs(limbs).digits
        y[-1].narrow(B // 2 >> shift, LIMB >> shift)

        def moved(digits, up, down, count, words=words):
            whole = words.concat([(0, up), *((limb, 64) for limb in digits), (0, 128)])
            return [words.extract(whole, down + 64 * i, 64) for i in range(count)]

        divisor, left, inverse = (
            moved(y, shift, 0, limbs),
            moved(x, shift, 0, length + 1),
            Term(0, LIMB),
        )
        least, most = (
            interval(words.unsigned(divisor[-1], 64))[0],
            interval(words.unsigned(left[-1], 64))[1],
        )
        require(most < least >= B // 2, "the first quotient may not fit a limb")

        def same(got, expected, words=words):
            if got != expected and list(map(words.normal, got)) == list(
                map(words.normal, expected)
            ):
                expected[:] = got
            return got == expected

        def reciprocal(_, d, divisor=divisor, inverse=inverse):
            require(same([d], divisor[-1:]), "divides by another number")
            return inverse

        def reduce_window(_, at, d, count, v, memory=memory, left=left, given=(divisor, inverse)):
            right = count == limbs and v is given[1] and same(memory.read(d, limbs), given[0])
            require(
                right and same(memory.read(at, limbs + 1), left[-limbs - 1 :]), "a window is wrong"
            )
            left[-limbs - 1 :] = rest = any_limbs(limbs).digits
            memory.write(at, rest)

        machine.hooks |= {"reciprocal": reciprocal, "reduce_window": reduce_window}
        out, scratch = memory.provide([*x, None]), memory.provide([None] * limbs)
        machine.call("limbs_divide", out, out, length, memory.provide(y, False), limbs, scratch)
        right = len(left) == limbs and same(memory.read(out, limbs), moved(left, 0, shift, limbs))
        require(right, "the remainder is wrong")
    return claim(prove_reciprocal), claim(prove_window, limbs)
