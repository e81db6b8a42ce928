"""The IFMA kernel's lone product keeps its contract in modexp.h."""

import itertools
import math

from algebra.identities import Number, Rewriting
from algebra.words import HALF, Words
from interpreter.machine import Machine

from claims.claim import claim, program, require
from claims.ifma import Inverses, digits_of, most_times_n
from claims.limbs import any_limbs, prove_negated_inverse, prove_reduce_once
from claims.setting import load_struct, product_of


def described(machine):
    at = machine.program.address("ifma_lone_product")
    return load_struct(machine, "modexp_product", "shortest longest run", at)


def prove_product(shim, limbs):
    """(a b + q N) / 2^(64 limbs) is below 2 N if a or b is below N, and is then reduced."""
    machine = Machine(program("lone", shim), words := Words())
    memory, count = machine.memory, math.ceil(64 * limbs / HALF)
    inputs, radix = [any_limbs(limbs) for _ in range(3)], 1 << HALF * count
    a, b, n = (
        Number(digits_of(words, x, HALF, count, shift), HALF).known()
        for x, shift in zip(inputs, (HALF * count - 64 * limbs, 0, 0), strict=True)
    )
    n.times, n.residue, inverses = 1, 0, Inverses(words, inputs[2:], [n])
    result, reduced = memory.provide([None] * limbs, writable=False), []

    def limbs_reduce_once(_, r, x, modulus, length, spare):
        """Nothing else may write the result, so that may be a or b."""
        require(memory.read(modulus, length) == inputs[2].digits, "reduces by another modulus")
        require(limbs < abs(spare - x) // 8, "the spare room overlaps")
        wide = Number([words.unsigned(word, 64) for word in memory.read(x, limbs + 1)], 64)
        parts = itertools.chain(wide.parts(radix), product_of(a, b, -1))
        found = Rewriting(parts, None, modulo=radix << 64 * (limbs + 1), inverses=inverses)
        found.require_nothing_else("a product")
        require(most_times_n(found) <= radix, "q may be too large")
        memory.write(spare, [None] * limbs)
        reduced.append(r)

    machine.hooks |= {"limb_negated_inverse": inverses, "limbs_reduce_once": limbs_reduce_once}
    machine.hooks |= dict.fromkeys(
        ("mxcsr_steady", "mxcsr_restore", "wipe_after_kernel"), lambda *_: None
    )
    places = (memory.provide(x.digits, writable=False) for x in inputs)
    machine.call(described(machine)["run"], result, *places, limbs)
    require(reduced == [result], "the result may not be below the modulus")
    return claim(prove_reduce_once, limbs, False), claim(prove_negated_inverse)
