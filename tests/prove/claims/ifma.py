"""The IFMA kernel keeps the contracts in ifma.h and modmul.h, with R = B^K."""

import functools
import itertools
import math
from fractions import Fraction

from algebra import polynomials
from algebra.identities import Number, Rewriting, any_number
from algebra.polynomials import combined, times
from algebra.terms import Term, interval
from algebra.words import HALF, LIMB

from claims.claim import claim, require
from claims.limbs import any_limbs, prove_negated_inverse, prove_reduce_once
from claims.setting import ONE, Layout, Setting, load_struct, product_of, symbol

BITS, LANES, WINDOW = 51, 8, 5
DIGIT_LIMIT = (1 << BITS) + (1 << 13)
FOLDED, RESIDUE = Fraction(311, 10), 32  # times N: a product less a b / R; any residue
WIDEST = Fraction(1, 16)  # times R: a first factor that is no residue
SHAPE = "limbs digits rows block_vectors store_row multiply square"


def highest(number):
    return sum(weight * interval(digit)[1] for weight, digit in number.parts())


def most_times_n(found):
    """Of an identity in which nothing is negative. N is at least 1."""
    most, rest = 0, found.constant
    for weight, factor, number in found.multiples:
        low, high = interval(factor)
        require(weight > 0 <= low and number.times, "a term has no bound")
        most += weight * high * number.times
        rest -= weight * low * (number.residue or 0)
    return most + max(0, rest)


def digits_of(words, limbs, bits, count, shift=0):
    whole = words.concat([(0, shift), *((limb, 64) for limb in limbs.digits), (0, bits * count)])
    return [words.unsigned(words.extract(whole, bits * i, bits), bits) for i in range(count)]


class Inverses(list):
    """Stands for limb_negated_inverse. Lists pairs whose product is -1, and to how many bits."""

    def __init__(self, words, moduli, digits):
        self.words = words
        self.lowest = {
            n.digits[0]: (d.digits[0], d.bits) for n, d in zip(moduli, digits, strict=True)
        }

    def __call__(self, _, limb):
        low = Term(0, (1 << HALF) - 1)
        self.append((low, *self.lowest[limb]))
        return self.words.concat([(low, HALF), (None, 64 - HALF)])


class Ifma(Setting):
    bits = BITS

    def __init__(self, shim, limbs, moduli, given=True):
        super().__init__(shim, "ifma", limbs, moduli)
        shape = load_struct(self.machine, "ifma_shape", SHAPE, self.m["shape"])
        self.digits = shape["digits"] or math.ceil((64 * limbs + 12) / BITS)
        self.radix, self.most_n = 1 << BITS * self.digits, 1 << 64 * limbs
        lanes, stride = LANES * self.m["size"], LANES * (self.m["size"] + 1)
        starts = [side * stride for side in self.sides]
        self.apart = self.layout = Layout(
            [range(start, start + lanes) for start in starts],
            [i for start in starts for i in range(start + lanes, start + stride)],
        )
        if self.m["step"]:
            woven = [range(side, 2 * lanes, 2) for side in self.sides]
            self.layout = Layout(woven, self.apart.zeros[-LANES:])
        squared = polynomials.of(self.most_n**2)
        given = [
            any_limbs(limbs, modulus=s, times=1, meaning=squared).known() for s in self.sides
        ] * given
        self.set_moduli([(1, LIMB)] * 2, given)
        digits = [
            Number(digits_of(self.words, n, BITS, self.digits), BITS, n.modulus, 1, 0).known()
            for n in self.moduli
        ]
        self.inverses = Inverses(self.words, self.moduli, digits)
        self.turns = itertools.cycle(self.sides)
        self.parts = self.memory.read(self.at, len(self.m))  # the struct for the moduli apart
        name = {role: self.machine.program.symbols[shape[role]][1] for role in SHAPE.split()[-3:]}
        self.shape = shape
        self.machine.hooks |= {
            "limb_negated_inverse": self.inverses,
            "limbs_divide": self.limbs_divide,
            "limbs_reduce_once": self.limbs_reduce_once,
            name["store_row"]: self.store_row,
            name["multiply"]: self.multiply,
            name["square"]: lambda at, m, r, a: self.multiply(at, m, r, a, a),
        }
        self.machine.call(self.m["prepare"], self.at, self.terms, self.slots[0])
        self.require_zeros(self.slots[0], Layout([], self.layout.zeros))
        self.read_first |= set(before := range(self.slots[0] - 8 * LANES, self.slots[0], 8))
        require(not any(self.memory.read(before.start, LANES)), "no zeros lie before the numbers")

    def value(self, word):
        return self.words.unsigned(word, 64)

    def word(self, value):
        return value

    def rewriting(self, parts, side, **options):
        return Rewriting(parts, side, inverses=self.inverses, **options)

    def require_digits(self, number):
        require(all(interval(d)[1] < DIGIT_LIMIT for d in number.digits), "a digit may be too wide")
        require(not any(number.digits[self.digits :]), "a number may have too many digits")

    def any_residue(self, side, most=RESIDUE, meaning=None):
        number = any_number(self.digits, BITS, 0, DIGIT_LIMIT - 1, modulus=side, times=most)
        number.meaning = meaning or symbol()
        return number.within(0, math.floor(most * self.most_n)).known()

    def any_residues(self):
        return [self.any_residue(side) for side in self.sides]

    def store_row(self, at, rows, j, row, vectors):
        """Its row is proved here. The products' proofs show that it is the one that they need."""
        side = next(self.turns)
        number = self.lanes_at(row, 0, self.apart)
        found = self.rewriting(number.parts(1 << BITS), side)
        require(all(m.number.residue is not None for m in found.multiples), "a row has no residue")
        require(most_times_n(found) <= 1 << BITS, "a row may exceed N")
        number.modulus, number.times, number.residue = side, 1, Fraction(found.constant, 1 << BITS)
        self.require_digits(number.within(0, self.most_n).known())
        self.machine.run(at, rows, j, row, vectors)

    def multiply(self, _, m, r, *factors, layout=None):
        """The contract that prove_products proves."""
        self.parts, layout, products = self.memory.read(m, len(self.m)), layout or self.apart, []
        for at in (r, *factors):
            self.require_zeros(at, layout)
        for at in factors if layout is self.apart else ():
            require(
                not any(self.memory.read(at - 8 * LANES, LANES)), "no zeros lie before a factor"
            )
        for side in self.sides:
            a, b = (self.recognise(self.lanes_at(at, side, layout), side) for at in factors)
            for factor in (a, b):
                self.require_digits(factor)
            size = a.times * self.most_n if a.times else highest(a)
            require(size <= WIDEST * self.radix, "the first factor may be too large")
            require(b.times and b.times <= RESIDUE, "the second factor may be no residue")
            meaning = combined((Fraction(1, self.radix), times(a.meaning, b.meaning)))
            most = FOLDED + Fraction(size * b.times, self.radix)
            products.append(self.any_residue(side, most, meaning))
        self.put(r, products, layout)

    def limbs_reduce_once(self, _, r, x, modulus, limbs, spare):
        side = self.side_of(modulus, limbs)
        self.rests_on.add(claim(prove_reduce_once, limbs, r == spare))
        require(r == spare and not x - 8 * limbs < r <= x + 8 * limbs, "the result overlaps")
        wide, scale = self.limbs_at(x, limbs + 1), 1 << 8
        found = self.rewriting(wide.parts(scale), side, modulo=scale << 64 * (limbs + 1))
        require(most_times_n(found) < 2 * scale, "the result may not be below 2 N")
        others = [m for m in found.multiples if m.number.residue != 0]
        require(not found.constant and all(m.factor == 1 for m in others), "the last step is wrong")
        meaning = combined(*((Fraction(m.weight, scale), m.number.meaning) for m in others))
        self.memory.write(spare, [None] * limbs)
        self.memory.write(
            r, any_limbs(limbs, modulus=side, times=1, meaning=meaning).known().digits
        )

    def prove_product(self, function, m, square, layout):
        a = b = self.any_residues()
        if not square:
            a = [any_number(self.digits, BITS, 0, DIGIT_LIMIT - 1, modulus=s) for s in self.sides]
            a = [number.within(0, int(WIDEST * self.radix)).known() for number in a]
        with self.trial(*(a, b)[square:], layout=layout) as places:
            self.run_product(function, m, *places, layout=layout)
            for side in self.sides:
                r = self.lanes_at(places[0], side, layout)
                parts = itertools.chain(r.parts(self.radix), product_of(a[side], b[side], -1))
                found = self.rewriting(parts, side).require_nothing_else("a product")
                require(most_times_n(found) <= FOLDED * self.radix, "a product may be too large")
                self.require_digits(r.within(0, self.radix - 1))

    def prove_products(self):
        """r = a b / R, and is below FOLDED N + a b / R."""
        for square, role in enumerate(("multiply", "square")):
            self.prove_product(
                self.shape[role], self.memory.provide(self.parts), square, self.apart
            )
            if self.m["step"]:
                self.prove_product(self.m[role], self.at, square, self.layout)

    def any_inputs(self):
        return [any_limbs(self.limbs, modulus=s, meaning=symbol()).known() for s in self.sides]

    def require_residues(self, at, meanings):
        self.require_zeros(at, self.layout)
        for side in self.sides:
            number = self.recognise(self.lanes_at(at, side), side)
            self.require_digits(number)
            require(number.meaning == meanings[side], "a residue stands for another number")
            require(number.times and number.times <= RESIDUE, "a residue may be too large")

    def prove_ways_in_and_out(self):
        for x in (self.any_inputs(), None):
            meanings = [number.meaning for number in x] if x else [ONE for _ in self.sides]
            with self.trial() as (r,):
                self.machine.call(self.m["enter"], self.at, r, self.pointers(x) if x else 0)
                self.require_residues(r, [combined((self.radix, each)) for each in meanings])
            with self.trial(a := self.any_residues()) as (spare, at):
                self.leave(at, x, spare)
                products = (times(a[side].meaning, meanings[side]) for side in self.sides)
                self.require_results([combined((Fraction(1, self.radix), p)) for p in products])

    def prove_step(self):
        """Five squares and a product, with any two entries of the table."""
        woven = functools.partial(self.multiply, layout=self.layout._replace(zeros=()))
        self.machine.hooks |= {
            "square": lambda at, _, r, a: woven(at, self.at, r, a, a),
            "ifma_multiply_pair": functools.partial(self.multiply, layout=self.layout),
        }
        entries, size = [self.any_residues() for _ in range(1 << WINDOW)], self.m["number_bytes"]
        table = self.memory.provide([None] * (size << WINDOW >> 3))
        for i, entry in enumerate(entries):
            self.clear(table + i * size, self.layout)
            self.put(table + i * size, entry)
        for wanted in itertools.product(range(1 << WINDOW), repeat=2):
            with self.trial(powers := self.any_residues()) as (factor, at):
                arguments = at, factor, table, self.memory.provide(wanted)
                self.machine.call(self.m["step"], self.at, *arguments)
                raised = [
                    functools.reduce(times, [powers[s].meaning] * 32, entries[wanted[s]][s].meaning)
                    for s in self.sides
                ]
                self.require_residues(
                    at, [combined((Fraction(1, self.radix**32), p)) for p in raised]
                )


def prove_arithmetic(shim, limbs, moduli):
    """The rows, the products and the ways in and out; the set-up also without a given R^2."""
    without = Ifma(shim, limbs, moduli, given=False)
    without.prove_ways_in_and_out()
    setting = Ifma(shim, limbs, moduli)
    setting.prove_products()
    setting.prove_ways_in_and_out()
    if setting.m["step"] and limbs == setting.shape["limbs"]:
        setting.rests_on.add(claim(prove_step, limbs))
    return without.rests_on | setting.rests_on | {claim(prove_negated_inverse)}


def prove_step(shim, limbs):
    """The others come again, to show that a step leaves them what they read."""
    setting = Ifma(shim, limbs, 2)
    setting.prove_products()
    setting.prove_ways_in_and_out()
    setting.prove_step()
