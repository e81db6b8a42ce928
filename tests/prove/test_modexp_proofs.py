"""Each exponentiation kernel's smallest shape is proved, on any CPU, and planted faults are not."""

import subprocess
from pathlib import Path

import pytest
from algebra.identities import Number, any_number
from claims import division, fma, ifma, limbs, lone, modexp
from claims.claim import claim
from interpreter.ir import UnprovedError
from prove import SHIM, attempt, names, verdicts

SMALLEST = claim(ifma.prove_arithmetic, 5, 1)
LONG = claim(ifma.prove_arithmetic, 33, 1)
WOVEN = claim(ifma.prove_arithmetic, 9, 2)
AVX2 = claim(fma.prove_shape, "avx2", 8, 2)
SHORTER = claim(fma.prove_length, "avx2", 7, 2)
AVX512 = claim(fma.prove_shape, "avx512", 16, 1)


def test_the_smallest_shapes_and_all_that_they_rest_on_are_proved():
    first = [next(modexp.claims(SHIM, kernel)) for kernel in names("modexp")]
    found = dict(verdicts([*first, SMALLEST, LONG, WOVEN, AVX2]))
    assert {str(claim): why_not for claim, why_not in found.items() if why_not} == {}
    assert {AVX512, claim(division.prove_reciprocal), claim(limbs.prove_negated_inverse)} < set(
        found
    )


def test_a_numbers_range_narrows_its_digits_past_a_term_that_stands_twice():
    low, middle, top = any_number(3, 8, -127, 127).digits
    assert Number([low, middle, top, top], 8).within(-100, 100).digits == [low, 0, 0, 0]
    assert (low.low, low.high) == (-100, 100)


def test_a_kernel_without_claims_is_not_passed_over():
    with pytest.raises(UnprovedError, match="no claims for neon"):
        next(modexp.claims(SHIM, "neon"))


FAULTS = {
    "a dropped carry": (
        *(LONG, "modexp/ifma/long.c", "owed = slide(carries, ZEROS, 7)", "owed = ZEROS"),
        "off by",
    ),
    "a carry dropped once in 2^52": (
        *(
            claim(lone.prove_product, 28),
            "modexp/ifma/lone.c",
            "BITS) - 1), BITS",
            "BITS) - 2), BITS",
        ),
        "off by",
    ),
    "a quotient one bit too wide": (
        *(SMALLEST, "modexp/ifma/apart.c", "(1 << LAST_STEP_BITS)", "(2 << LAST_STEP_BITS)"),
        "may not be below 2 N",
    ),
    "doubles that round one bit too high": (
        *(AVX2, "modexp/fma/columns.h", "(0x1.8p52 * RADIX(f))", "(0x1.8p53 * RADIX(f))"),
        "may",
    ),
    "a wrong lane": (
        *(
            WOVEN,
            "modexp/ifma/pair.c",
            "{4, 5, 12, 13, 6, 7, 14, 15}",
            "{4, 5, 12, 13, 6, 7, 15, 14}",
        ),
        "off by a product",
    ),
    "a row in the wrong place": (
        *(AVX512, "modexp/avx512/kernel.c", "(f.k - 1) * f.moduli + i", "(f.k - 2) * f.moduli + i"),
        "a remainder is not congruent",
    ),
    "rounding left to the caller": (
        *(AVX2, "modexp/avx2/kernel.c", "_mm_setcsr(MXCSR_STEADY);", ""),
        "MXCSR",
    ),
    "no last subtraction": (
        *(claim(limbs.prove_reduce_once, 4, True), "limbs.h", "x[i], spare[i]);", "x[i], x[i]);"),
        "least remainder",
    ),
    "a last subtraction that is not called": (
        claim(lone.prove_product, 28),
        "modexp/ifma/lone.c",
        "limbs_reduce_once(r, wide, modulus, limbs, (digit *)x->modulus)",
        "memcpy(r, wide, limbs * sizeof *r)",
        "writes outside",
    ),
    "no last reduction": (
        *(AVX2, "modexp/fma/divide.h", "pass < 2", "pass < 1"),
        "too large|too many digits",
    ),
    "a set-up that is wrong only below the shape's length": (
        *(
            SHORTER,
            "modexp/fma/arithmetic.h",
            "fma_set_rec",
            "if (m->limbs == f->limbs) fma_set_rec",
        ),
        "unlike its shape",
    ),
    "a result that is written before the modulus is read": (
        *(SHORTER, "modexp/fma/arithmetic.h", "if (x) {", "terms->result[0] = 0; if (x) {"),
        "off by a stray value",
    ),
    "a quotient that overflows once in 2^64": (
        *(claim(division.prove_window, 4), "limbs_divide.c", " | overflows", " | 0 * overflows"),
        "remainder may be wrong",
    ),
    "a Newton step too few": (
        *(claim(division.prove_reciprocal), "limbs_divide.c", "i < 5", "i < 4"),
        "reciprocal may be wrong",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_not_proved(planted, fault):
    claim, *change, reason = FAULTS[fault]
    with pytest.raises(UnprovedError, match=reason):
        claim.prove(planted(*change))


def test_a_lost_carry_that_a_million_random_trials_miss_is_not_proved(planted):
    # The longer shapes would take most of the time to compile.
    planted("modexp/ifma/short.c", "{&shape_320,", "{&shape_320, NULL}; //")
    planted("modexp/ifma/short.c", "&shape_1536, &shape_2048, NULL};", "")
    shim = planted(
        "modexp/ifma/short.c",
        "t[c] = carry(columns, below);",
        "t[c] = carry(columns, below) & DIGIT_MASK;",
    )
    assert "off by" in attempt(SMALLEST, shim)[0]

    sources = [
        *shim.glob("kernels/modexp/ifma/*.c"),
        *shim.glob("kernels/*.c"),
    ]
    checker, source = shim / "trials", Path(__file__).with_name("random_products.c")
    flags = "-O2", "-w", "-Wno-psabi", "-DSHIM_PORTABLE", "-D_GNU_SOURCE", f"-I{shim}"
    subprocess.run(["clang", *flags, "-o", checker, source, *sources, "-lgmp"], check=True)
    assert int(subprocess.check_output([checker, "1000000", "uniform"])) == 0
    assert int(subprocess.check_output([checker, "20000", "runs"])) > 0
