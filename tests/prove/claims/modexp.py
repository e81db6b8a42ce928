"""Every length that an exponentiation kernel takes, as its own source says."""

import re

from algebra.words import Words
from interpreter.machine import Machine

from claims import fma, ifma, lone
from claims.claim import claim, program, require
from claims.setting import arithmetic

LONGEST_PAIR = 128  # the primes of RSA-16384, beyond which OpenSSL takes no key


def claims(shim, kernel):
    require(kernel == "ifma" or kernel in fma.LANES, f"no claims for {kernel}")
    machine = Machine(program(kernel, shim), Words())
    header = (shim / "kernels/modexp/modexp.h").read_text()
    least, most = (
        int(re.search(rf"MODEXP_{end}_LIMBS = (\d+)", header)[1]) for end in ("MIN", "MAX")
    )
    for limbs in range(least, most + 1):
        for moduli in (1, 2) if limbs <= LONGEST_PAIR else (1,):
            if not arithmetic(machine, kernel, limbs, moduli):
                continue
            if kernel == "ifma":
                yield claim(ifma.prove_arithmetic, limbs, moduli)
            else:
                yield claim(fma.prove_length, kernel, limbs, moduli)
    if kernel == "ifma":
        product = lone.described(machine)
        lengths = range(product["shortest"], product["longest"] + 1)
        yield from (claim(lone.prove_product, limbs) for limbs in lengths)
