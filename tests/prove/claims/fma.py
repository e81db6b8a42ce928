"""The kernels on doubles keep the contracts in fma/form.h and modmul.h."""

import contextlib
import itertools
import math
from fractions import Fraction
from typing import NamedTuple

from algebra.doubles import UnreadDoubles, double, value_of
from algebra.identities import Number, Rewriting, any_number
from algebra.polynomials import times
from algebra.terms import Term, magnitude
from interpreter.ir import UnprovedError

from claims.claim import claim, require
from claims.limbs import any_limbs, prove_to_limbs
from claims.quotients import Quotients
from claims.setting import ONE, Layout, Setting, fields, product_of, symbol

OPERAND = 15 << 47  # times N
LANES = {"avx512": 8, "avx2": 4}
REDUCED = Fraction(51, 100)  # times N
CONTEXT = "windows product modulus reciprocal limbs powers"


class Form(NamedTuple):
    """struct fma_form"""

    moduli: int
    limbs: int
    bits: int
    k: int
    stage: int
    powers: int

    @property
    def normal(self):
        """The largest digit."""
        return (1 << self.bits - 1) + (1 << 53 - self.bits) + 1

    @property
    def least_n(self):
        return 1 << 64 * self.limbs - 1

    @property
    def packed(self):
        return int.from_bytes(self, "little")


class ScaledError(Exception):
    """Ends a run that had only to scale the moduli."""


class Fma(Setting):
    """The arithmetic is modulo N, which is the modulus times the power of two that fills it."""

    def __init__(self, shim, name, limbs, moduli, words=None):
        super().__init__(shim, name, limbs, moduli, words)
        self.form = Form(*(self.memory.load_bytes(self.m["shape"] + i, 1) for i in range(6)))
        self.k, self.bits, self.lanes = self.form.k, self.form.bits, LANES[name]
        self.digits, self.least_n = self.k + 1, self.form.least_n
        self.normal = self.form.normal
        self.layout = self.woven(self.m["number_bytes"] // 8)
        self.places = {
            n: at
            for n, (at, _) in fields(self.machine, "fma_context", CONTEXT, self.context).items()
        }
        self.scaled, self.quotients = {}, Quotients(self.form)

    def woven(self, cells):
        return Layout([range(side, cells, len(self.sides)) for side in self.sides])

    value, word = staticmethod(value_of), staticmethod(double)

    def require_scaled(self, side, x, limbs):
        scaled = self.limbs_at(x, limbs)
        found = Rewriting(scaled.parts(), side).require_nothing_else("N")
        weights = [
            m.weight for m in found.multiples if (m.factor, m.number) == (1, self.moduli[side])
        ]
        require(len(found.multiples) == 1 and weights and weights[0] % 1 == 0, "N is no multiple")
        require(limbs == self.form.limbs and scaled.digits[-1].low >> 63, "N may not be full")
        self.scaled[side] = x, self.memory.read(x, limbs)

    def prove_scaling(self):
        """With the modulus's top bit in each place."""

        def from_limbs(_, r, side, x, limbs, form):
            self.require_scaled(side, x, limbs)
            if side == self.sides[-1]:
                raise ScaledError

        self.machine.hooks["fma_from_limbs"] = from_limbs
        for top in range(64):
            self.memory.fill(self.context, self.places["powers"] - self.context, 0)
            self.set_moduli([(1 << bit, (2 << bit) - 1) for bit in (top, 63 - top)])
            with contextlib.suppress(ScaledError):
                self.machine.call(self.m["prepare"], self.at, self.terms, self.slots[0])
                raise UnprovedError("the moduli are never converted")
        del self.machine.hooks["fma_from_limbs"]

    def set_up_with(self, digits, callers_mxcsr):
        """The struct modmul, the context and MXCSR after `prepare`, but for lengths and limbs."""

        def from_limbs(_, r, side, *__):
            for cell, digit in zip(self.layout.lanes[side], digits[side], strict=False):
                self.memory.write(r + 8 * cell, [digit])

        self.words.mxcsr, self.machine.hooks["fma_from_limbs"] = callers_mxcsr, from_limbs
        self.set_moduli([(1 << 63, (1 << 64) - 1)] * 2)
        self.machine.call(self.m["prepare"], self.at, self.terms, self.slots[0])
        self.memory.fill(self.places["limbs"], self.places["powers"] - self.places["limbs"], 0)
        fields = {name: self.memory.load(*field) for name, field in self.own.items()}
        context = self.memory.read(self.context, self.m["context_bytes"] // 8)
        return fields | {"limbs": None}, context, self.words.mxcsr

    def set_digits(self, at, r, side, x, limbs, form):
        """Stands around fma_from_limbs, for N."""
        self.require_scaled(side, x, limbs)
        self.machine.run(at, r, side, x, limbs, form)
        n = self.recognise(self.lanes_at(r, side), side)
        require(n.meaning == self.moduli[side].meaning, "N's digits are not N")
        n.residue = 0
        self.quotients.n[side] = n.within(self.least_n, 2 * self.least_n).known()

    def set_reciprocal(self, at, *arguments):
        self.memory.store(*self.own["limbs"], None)  # so what follows holds for shorter moduli too
        self.machine.run(at, *arguments)
        place, layout = self.places["reciprocal"], self.woven(self.lanes)
        for side in self.sides:
            y, *others = self.lanes_at(place, side, layout).digits
            require(all(other is y for other in others), "the reciprocal differs between lanes")
            word = double(self.quotients.any_reciprocal_like(y, side))
            for lane in layout.lanes[side]:
                self.memory.write(place + 8 * lane, [word])

    def prepare(self):
        hooks = self.machine.hooks
        self.set_moduli([(1 << 63, (1 << 64) - 1)] * 2)
        for modulus in self.moduli:
            modulus.meaning = symbol()
        hooks |= {"fma_from_limbs": self.set_digits, "fma_set_reciprocal": self.set_reciprocal}
        self.words.on_product = self.quotients.assume
        self.machine.call(self.m["prepare"], self.at, self.terms, self.slots[0])
        del hooks["fma_from_limbs"]
        cells = -(-self.k * len(self.sides) // self.lanes) * self.lanes
        for side in self.sides:
            first = 1 << self.bits * (self.k - 1)
            row = Number([0] * (self.k - 1) + [1], self.bits, side, Fraction(first, self.least_n))
            for j in range(self.form.powers):
                stored = self.lanes_at(
                    self.places["powers"] + 8 * cells * j, side, self.woven(cells)
                )
                row = self.quotients.divided(row, 1 << self.bits, stored).known()
                row.residue = first << self.bits * (j + 1)
        context = self.memory.read(self.context, self.m["context_bytes"] // 8)
        self.quotients.require_redeemed(context)

    def any_operands(self, meanings=None, most=OPERAND):
        limit, numbers = math.ceil(most * 2 * self.least_n), []
        for side in self.sides:
            number = any_number(self.digits, self.bits, -self.normal, self.normal, modulus=side)
            number.times, number.meaning = most, meanings[side] if meanings else symbol()
            numbers.append(number.within(-limit, limit).known())
        return numbers

    def require_operand(self, number, digits=None):
        require(all(magnitude(d) <= self.normal for d in number.digits), "a digit may be too wide")
        require(
            all(d.grain >= 0 if isinstance(d, Term) else d % 1 == 0 for d in number.digits),
            "a digit may not be whole",
        )
        require(
            not any(number.digits[digits or self.digits :]), "a number may have too many digits"
        )
        require(number.times <= OPERAND, "a number may be too large")

    def prove_product(self, square):
        a = self.any_operands()
        b, start = a if square else self.any_operands(), Term(0, 1).age
        with self.trial(*(a, b)[square:]) as places:
            self.run_product(self.m["square" if square else "multiply"], self.at, *places)
            for side in self.sides:
                r = self.lanes_at(places[0], side)
                found = Rewriting(
                    itertools.chain(r.parts(), product_of(a[side], b[side], -1)), side
                )
                last = min(m.factor.age for m in found.require_nothing_else("a product").multiples)
                found = Rewriting(r.parts(), side, keep=lambda t, last=last: last <= t.age < start)
                rest = abs(found.constant) + sum(abs(w) * magnitude(t) for w, t in found.kept)
                r.times = Fraction(rest, self.least_n) + sum(
                    abs(weight) * magnitude(factor) * row.times
                    for weight, factor, row in found.multiples
                )
                limit = math.ceil(r.times * 2 * self.least_n)
                self.require_operand(r.within(-limit, limit))

    def operand_at(self, at, side):
        number = self.recognise(self.lanes_at(at, side), side)
        number.times = number.times or Fraction(abs(number.meaning[()]), self.least_n)
        self.require_operand(number)
        return number

    def multiply(self, _, m, r, *factors):
        """The contract that prove_product proves."""
        meanings = [times(*(self.operand_at(at, s).meaning for at in factors)) for s in self.sides]
        self.put(r, self.any_operands(meanings))

    def subtract_nearest_multiple(self, at, x, *arguments):
        before = [self.operand_at(x, side) for side in self.sides]
        self.machine.run(at, x, *arguments)
        for side, number in zip(self.sides, before, strict=True):
            rest = self.quotients.divided(number, 1, self.lanes_at(x, side))
            self.require_operand(rest)
            rest.known().meaning = number.meaning
            self.quotients.require_redeemed(rest.digits)

    def fma_to_limbs(self, _, r, a, side, n, form):
        """The contract that prove_to_limbs proves."""
        number = self.operand_at(a, side)
        self.require_operand(number, self.k)
        require(number.times < 1, "the result may not be within N")
        right = (n, self.memory.read(n, self.form.limbs)) == self.scaled[side]
        require(right and form == self.form.packed, "reduces by another modulus")
        require(abs(r - n) >= 8 * self.form.limbs, "the result overlaps N")
        self.rests_on.add(claim(prove_to_limbs, self.form, side))
        limbs = any_limbs(self.form.limbs, modulus=side, meaning=number.meaning)
        self.memory.write(r, limbs.known().digits)

    def prove_way_in(self):
        for x in (self.any_inputs(), None):
            with self.trial() as (r,):
                self.machine.call(self.m["enter"], self.at, r, self.pointers(x) if x else 0)
                for side in self.sides:
                    meaning = x[side].meaning if x else ONE
                    require(self.operand_at(r, side).meaning == meaning, "enters another number")

    def any_inputs(self):
        return [
            any_limbs(self.limbs, modulus=s, times=2, meaning=symbol()).known() for s in self.sides
        ]

    def prove_reduction(self):
        self.machine.hooks["subtract_nearest_multiple"] = self.subtract_nearest_multiple
        with self.trial(a := self.any_operands()) as (_, at):
            self.machine.call("fma_reduce_fully", at, self.context, self.m["shape"])
            for side in self.sides:
                self.require_operand(number := self.operand_at(at, side), self.k)
                require(number.meaning == a[side].meaning, "a reduction changes its number")
                require(number.times <= REDUCED, "a reduced number may be too large")

    def fma_reduce_fully(self, _, x, context, form):
        """The contract that prove_reduction proves."""
        require((context, form) == (self.context, self.m["shape"]), "reduces by another modulus")
        meanings = [self.operand_at(x, side).meaning for side in self.sides]
        self.put(x, self.any_operands(meanings, REDUCED))

    def prove_way_out(self):
        self.memory.store(*self.own["limbs"], self.limbs)
        contracts = "fma_reduce_fully", "fma_to_limbs", "limbs_divide"
        self.machine.hooks |= {name: getattr(self, name) for name in contracts}
        self.machine.hooks[self.machine.program.symbols[self.m["multiply"]][1]] = self.multiply
        for x in (self.any_inputs(), None):
            with self.trial(a := self.any_operands()) as (spare, at):
                self.leave(at, x, spare)
                self.require_results(
                    [times(a[s].meaning, x[s].meaning if x else ONE) for s in self.sides]
                )


def require_set_up_alike(shim, kernel, limbs, form):
    """Given the same digits of N, both lengths get the same functions and the same context."""
    words, mxcsr = UnreadDoubles(), Term(0, 0xFFFF)
    digits = [[double(Term(-1, 1)) for _ in range(form.k + 1)] for _ in range(form.moduli)]
    shorter, full = (
        Fma(shim, kernel, length, form.moduli, words).set_up_with(digits, mxcsr)
        for length in (limbs, form.limbs)
    )
    require(shorter == full, "a shorter modulus is set up unlike its shape")


def prove_length(shim, kernel, limbs, moduli):
    """The scaling, and the ways in and out. All else is as at the shape's full length."""
    setting = Fma(shim, kernel, limbs, moduli)
    if limbs < setting.form.limbs:
        require_set_up_alike(shim, kernel, limbs, setting.form)
    setting.prove_scaling()
    setting.prove_way_in()
    setting.prove_way_out()
    return setting.rests_on | {claim(prove_shape, kernel, setting.form.limbs, moduli)}


def prove_shape(shim, kernel, limbs, moduli):
    """The rows, the products and the full reduction, for any N that fills the shape."""
    setting = Fma(shim, kernel, limbs, moduli)
    setting.prepare()
    for square in (False, True):
        setting.prove_product(square)
    setting.prove_reduction()
    setting.prove_way_out()
