/* Exact sums of digit products in floating point, and their way back to digits.
 *
 * docs/modexp.md derives the bounds that a build with SHIM_CHECK_BOUNDS asserts here. */
#ifndef SHIM_KERNELS_MODMUL_COLUMNS_H
#define SHIM_KERNELS_MODMUL_COLUMNS_H

#include "modmul.h"

#include <stdint.h>

#ifdef SHIM_CHECK_BOUNDS
#include <assert.h>

/* Branches on secrets, which is why only checking builds have it. */
MODMUL_INLINE void check_within_var(vec v, double centre, double radius)
{
    for (int lane = 0; lane < 8; lane++)
        assert(v[lane] > centre - radius && v[lane] < centre + radius);
}
#define CHECK_WITHIN(v, centre, radius) check_within_var(v, centre, radius)
#else
#define CHECK_WITHIN(v, centre, radius) ((void)0)
#endif

/* Four columns of a product. Each is worth (high - bias) + low. */
struct columns {
    vec high;
    vec low;
};

#define RADIX ((double)(UINT64_C(1) << MODMUL_DIGIT_BITS))
/* Doubles within 2^51 B of this are spaced B apart, so adding to it rounds to a multiple of B. */
#define BIAS (0x1.8p52 * RADIX)

MODMUL_INLINE struct columns columns_from(vec start)
{
    return (struct columns){_mm512_set1_pd(BIAS), start};
}

/* Adds a * b. `high` takes the product rounded to a multiple of B, and `low` what that left out. */
MODMUL_INLINE void columns_add_product(struct columns *sum, vec a, const vec *b)
{
    vec high = vec_fma_rounded_from(a, b, sum->high);
    vec rest = vec_fma_from(a, b, _mm512_sub_pd(sum->high, high));
    sum->high = high;
    sum->low = _mm512_add_pd(sum->low, rest);
    CHECK_WITHIN(sum->high, BIAS, 0x1p51 * RADIX);
    CHECK_WITHIN(sum->low, 0, 0x1p53);
    /* Keeps the products in source order; left to themselves, compilers spill the sums. */
    VEC_OPAQUE(sum->high);
    VEC_OPAQUE(sum->low);
}

/* Moves each column's high part into the next, which gives four wide digits. Called on a
 * product's columns in rising order, with *below zero at first. */
MODMUL_INLINE vec columns_join(struct columns sum, vec *below)
{
    vec high = _mm512_sub_pd(sum.high, _mm512_set1_pd(BIAS));
    vec wide = vec_fma(vec_window(*below, high, 3), _mm512_set1_pd(1 / RADIX), sum.low);
    *below = high;
    CHECK_WITHIN(wide, 0, 0x1p53);
    return wide;
}

/* Makes wide digits normal. A carry moves one place and stops: the slack absorbs it.
 * Called in rising order, with *below zero at first. */
MODMUL_INLINE vec digits_carry(vec wide, vec *below)
{
    vec offset = _mm512_set1_pd(BIAS);
    vec carry = _mm512_sub_pd(vec_add_rounded(wide, offset), offset);
    vec digits = vec_fma(vec_window(*below, carry, 3), _mm512_set1_pd(1 / RADIX),
                         _mm512_sub_pd(wide, carry));
    *below = carry;
    CHECK_WITHIN(digits, 0, RADIX / 2 + MODMUL_DIGIT_SLACK);
    return digits;
}

#endif
