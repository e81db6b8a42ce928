/* Exact sums of digit products in floating point, and their way back to digits. */
#ifndef SHIM_KERNELS_MODEXP_FMA_COLUMNS_H
#define SHIM_KERNELS_MODEXP_FMA_COLUMNS_H

#include "context.h"

#define CHECK_WITHIN(v, centre, radius)                                                            \
    CHECK_LANES((v)[lane] > (centre) - (radius) && (v)[lane] < (centre) + (radius))

#define RADIX(f) ((double)(INT64_C(1) << (f).bits))
/* 1 / B, without a division. */
#define UNIT(f) ((double)(INT64_C(1) << (52 - (f).bits)) * 0x1p-52)
/* Doubles within 2^51 B of this are spaced B apart, so adding to it rounds to a multiple of B. */
#define BIAS(f) (0x1.8p52 * RADIX(f))

/* A vector of columns of a product. Each is worth (high - bias) + low. */
struct columns {
    vec high;
    vec low;
};

#define CHECK_NORMAL(digits, f) CHECK_WITHIN(digits, 0, RADIX(f) / 2 + 0x1p53 * UNIT(f) + 1)
#define CHECK_COLUMNS(sum, f)                                                                      \
    CHECK_WITHIN((sum).high, BIAS(f), 0x1p51 * RADIX(f));                                          \
    CHECK_WITHIN((sum).low, 0, 0x1p53)

/* Digit i of each number, in all of that number's lanes. */
FMA_INLINE vec digit_of(const vec *digits, int i, struct fma_form f)
{
    const real_digit *at = (const real_digit *)digits + (long)i * f.moduli;
    return f.moduli == 2 ? vec_of_pair(at) : vec_of(*at);
}

/* The digits of `current` moved up by `places`, with the top ones of `previous` below them. */
FMA_INLINE vec moved_up(vec previous, vec current, int places, struct fma_form f)
{
    return (vec)slide((lanes)previous, (lanes)current, LANES - places * f.moduli);
}

FMA_INLINE struct columns columns_from(vec start, struct fma_form f)
{
    return (struct columns){vec_of(BIAS(f)), start};
}

/* Adds a * b. `high` takes the product rounded to a multiple of B, and `low` what that left out. */
FMA_INLINE void columns_add_product(struct columns *sum, vec a, const vec *b, struct fma_form f)
{
    (void)f;
    sum->low += vec_fma_from(a, b, vec_raise(&sum->high, a, b));
    CHECK_COLUMNS(*sum, f);
    /* Keeps the products in source order; left to themselves, compilers spill the sums. */
    VECTOR_OPAQUE(sum->high);
    VECTOR_OPAQUE(sum->low);
}

/* Moves each column's high part into the next, which gives wide digits. Called on a product's
 * columns in rising order, with *below zero at first. */
FMA_INLINE vec columns_join_from(vec origin, struct columns sum, vec *below, struct fma_form f)
{
    vec high = sum.high - origin;
    vec wide = vec_fma(moved_up(*below, high, 1, f), vec_of(UNIT(f)), sum.low);
    *below = high;
    CHECK_WITHIN(wide, 0, 0x1p53);
    return wide;
}

FMA_INLINE vec columns_join(struct columns sum, vec *below, struct fma_form f)
{
    return columns_join_from(vec_of(BIAS(f)), sum, below, f);
}

/* Makes wide digits normal. A carry moves one place and stops.
 * Called in rising order, with *below zero at first. */
FMA_INLINE vec digits_carry(vec wide, vec *below, struct fma_form f)
{
    vec carry = vec_add_rounded(wide, vec_of(BIAS(f))) - BIAS(f);
    vec digits = vec_fma(moved_up(*below, carry, 1, f), vec_of(UNIT(f)), wide - carry);
    *below = carry;
    CHECK_NORMAL(digits, f);
    return digits;
}

#endif
