"""One kernel's arithmetic for one length, laid out as modexp.c lays it out.

A function that has a proof of its own is replaced by its contract where another calls it.
"""

import contextlib
from typing import NamedTuple

from algebra import polynomials
from algebra.doubles import Doubles
from algebra.identities import Number, Rewriting
from algebra.terms import Term, product_parts
from interpreter.machine import Machine

from claims.claim import claim, program, require
from claims.division import prove_remainder
from claims.limbs import any_limbs

MODMUL = (
    "limbs moduli context_bytes number_bytes widest_window context deepest shape size "
    "prepare enter multiply square look_up step leave finish"
)
KERNEL = "name needs arithmetic wins limbs_for_any_exponent product"
LONGEST_DIVISOR = 65  # limbs. It is the longest in any final reduction; longer ones take minutes.
TERM_WORDS = 5  # of struct modexp_term
A, B, RESULT, SLOTS = 1, 3, 5, 7  # the numbers between them hold anything
ONE = polynomials.of(1)


def fields(machine, struct, names, at):
    """Each field's address and type."""
    members = machine.program.type(f"%struct.{struct}").members
    return {n: (at + step, type_) for n, (step, type_) in zip(names.split(), members, strict=True)}


def load_struct(machine, struct, names, at):
    found = fields(machine, struct, names, at)
    return {name: machine.memory.load(*field) for name, field in found.items()}


def kernel_of(machine, name):
    return load_struct(machine, "modexp_kernel", KERNEL, machine.program.address(f"modexp_{name}"))


def arithmetic(machine, name, limbs, moduli):
    """The address of the struct modmul, or None if the kernel has none for these."""
    m = machine.memory.provide([None] * (machine.program.type("%struct.modmul").size // 8))
    return m if machine.call(kernel_of(machine, name)["arithmetic"], m, limbs, moduli) else None


def symbol():
    return polynomials.of(Term(0, 1))


def product_of(a, b, weight):
    """The parts of weight * a * b."""
    places = [weight << a.bits * i for i in range(len(a.digits) + len(b.digits))]
    for i, x in enumerate(a.digits):
        for j, y in enumerate(b.digits):
            yield from (
                (places[i + j] * w if w != 1 else places[i + j], p) for w, p in product_parts(x, y)
            )


class Layout(NamedTuple):
    lanes: list  # for each modulus, the cells of its digits and then of those that are zero
    zeros: range = range(0)  # further cells that are


class Overlay(dict):
    """The cells as a call leaves them, and those of which it read what was there before."""

    def __init__(self, base):
        self.base, self.read = base, set()

    def __missing__(self, at):
        self.read.add(at)
        self[at] = self.base[at]
        return self[at]


class Setting:
    """A subclass has `digits`, `bits`, `layout`, and knows what its numbers may be."""

    def __init__(self, shim, name, limbs, moduli, words=None):
        self.limbs, self.sides = limbs, range(moduli)
        self.machine = Machine(program(name, shim), words or Doubles())
        self.memory, self.words = self.machine.memory, self.machine.words
        self.at = arithmetic(self.machine, name, limbs, moduli)
        self.m = load_struct(self.machine, "modmul", MODMUL, self.at)
        sizes = self.m["context_bytes"], self.m["number_bytes"]
        self.context = self.memory.provide([0] * ((sizes[0] + SLOTS * sizes[1]) // 8))
        self.slots = [self.context + sizes[0] + i * sizes[1] for i in range(SLOTS + 1)]
        self.own = fields(self.machine, "modmul", MODMUL, self.at)
        self.memory.store(*self.own["context"], self.context)
        self.memory.store(*self.own["deepest"], self.memory.provide([0]))
        self.read_first, self.changed, self.rests_on = set(), set(), set()

    def set_moduli(self, top_limbs, radix_squared=None):
        """Any moduli whose top limbs lie in these ranges, and the terms that point to them."""
        self.moduli, self.results, terms = [], [], []
        for side, (low, high) in zip(self.sides, top_limbs, strict=False):
            modulus = any_limbs(self.limbs, modulus=side, times=1, residue=0)
            modulus.digits[-1].narrow(low, high)
            self.moduli.append(modulus.known())
            self.results.append(self.memory.provide([None] * self.limbs))
            given = self.provide(radix_squared[side]) if radix_squared else 0
            terms += [self.results[-1], None, None, self.provide(modulus), given]
        self.terms = self.memory.provide(terms, writable=False)

    def provide(self, number):
        return self.memory.provide(number.digits, writable=False)

    def limbs_at(self, at, count):
        return Number([self.words.unsigned(word, 64) for word in self.memory.read(at, count)], 64)

    def lanes_at(self, at, side, layout=None):
        cells = (layout or self.layout).lanes[side]
        return Number(
            [self.value(*self.memory.read(at + 8 * i, 1)) for i in cells], self.bits, side
        )

    def put(self, at, numbers, layout=None):
        """None stands for any digits."""
        for cells, number in zip((layout or self.layout).lanes, numbers, strict=True):
            words = [None] * self.digits if number is None else map(self.word, number.digits)
            for i, word in zip(cells[: self.digits], words, strict=False):
                self.memory.cells[at + 8 * i] = word

    def cells_of(self, number):
        return range(number, number + self.m["number_bytes"], 8)

    def clear(self, at, layout):
        """Any number."""
        self.memory.cells.update(dict.fromkeys(self.cells_of(at)))
        for i in (*layout.zeros, *(i for cells in layout.lanes for i in cells[self.digits :])):
            self.memory.cells[at + 8 * i] = self.word(0)

    def require_zeros(self, at, layout):
        cells = (*layout.zeros, *(i for cells in layout.lanes for i in cells[self.digits :]))
        values = [self.value(*self.memory.read(at + 8 * i, 1)) for i in cells]
        require(not any(values), "a number's padding may not be zero")

    def recognise(self, number, side):
        """Shows that it is a constant or a multiple of a known number, and says what follows."""
        found = Rewriting(number.parts(), side, keep=lambda _: False)
        if not found.multiples:
            number.times, number.meaning = None, polynomials.of(found.constant)
            return number
        (weight, factor, known), *others = found.multiples
        require(
            factor == 1 and not others and not found.constant, "a conversion changes its number"
        )
        require(known.meaning, "a number stands where another was meant")
        number.times = known.times and abs(weight) * known.times
        number.meaning = polynomials.combined((weight, known.meaning))
        return number

    def limbs_divide(self, _, out, x, length, y, limbs, scratch):
        """The contract that prove_remainder proves."""
        side = self.side_of(y, limbs)
        require(out == x and length >= limbs, "the dividend is misplaced or too short")
        meaning = self.recognise(self.limbs_at(x, length), side).meaning
        rest = any_limbs(limbs, modulus=side, times=1, meaning=meaning).known()
        self.memory.write(out, rest.digits + [None] * (length + 1 - limbs))
        self.memory.write(scratch, [None] * limbs)
        require(scratch > out + 8 * length, "the division's scratch overlaps its result")
        if limbs <= LONGEST_DIVISOR:
            self.rests_on.add(claim(prove_remainder, length, limbs))

    def side_of(self, at, limbs):
        moduli, found = [n.digits for n in self.moduli], self.memory.read(at, limbs)
        require(found in moduli, "reduces by what is no modulus")
        return moduli.index(found)

    def pointers(self, numbers):
        return self.memory.provide([self.provide(number) for number in numbers], writable=False)

    @contextlib.contextmanager
    def trial(self, *operands, layout=None):
        """Gives the places of a result and of these, in the state that `prepare` left.

        Any call must find there whatever it reads of the context, after any other.
        """
        layout, before = layout or self.layout, self.memory.cells
        self.memory.cells = cells = Overlay(before)
        for at in self.slots[:-1]:
            self.clear(at, layout)
        places = [self.slots[slot] for slot in (RESULT, A, B)][: 1 + len(operands)]
        for at, numbers in zip(places[1:], operands, strict=True):
            self.put(at, numbers, layout)
        others = {
            at for slot in self.slots[:-1] if slot not in places for at in self.cells_of(slot)
        }
        self.memory.writable -= others
        yield places
        self.memory.writable |= others
        for at in self.slots[:-1]:
            self.require_zeros(at, Layout([], layout.zeros))
        context = range(self.context, self.slots[0])
        self.read_first |= {at for at in cells.read if at in context}
        self.changed |= {at for at, now in cells.items() if at in context and now != before[at]}
        require(not self.read_first & self.changed, "a call reads what an earlier one left behind")
        self.memory.cells = before

    def before_first_write(self, cells, destroy):
        memory = self.memory

        def write(at, values):
            if at in cells:
                del memory.write
                destroy()
            type(memory).write(memory, at, values)

        memory.write = write

    def run_product(self, function, m, result, *operands, layout=None):
        """Writing to the result destroys the operands, so the proof holds if it is one of them."""
        others = {at for operand in operands for at in self.cells_of(operand)}
        self.before_first_write(
            self.cells_of(result), lambda: [self.clear(x, layout or self.layout) for x in operands]
        )
        self.memory.writable -= others
        self.machine.run(function, m, result, *operands)
        self.memory.writable |= others

    def leave(self, a, x, spare):
        """Likewise, writing to a result destroys every input in limbs."""
        pointers = self.pointers(x) if x else 0
        terms = self.memory.read(self.terms, TERM_WORDS * len(self.sides))
        inputs = {*terms, *(self.memory.read(pointers, len(x)) if x else ())}
        inputs -= {0, None, *self.results}

        def limbs_of(places):
            return dict.fromkeys(at + 8 * i for at in places for i in range(self.limbs))

        self.before_first_write(
            limbs_of(self.results), lambda: self.memory.cells.update(limbs_of(inputs))
        )
        self.machine.call(self.m["leave"], self.at, self.terms, a, pointers, spare)

    def require_results(self, expected):
        for side in self.sides:
            number = self.recognise(self.limbs_at(self.results[side], self.limbs), side)
            require(number.meaning == expected[side], "the result stands for another number")
            require(number.times == 1, "the result may not be below the modulus")
