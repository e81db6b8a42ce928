/* The only divisions by the modulus: one for each of its powers of B, and two for a result. Each
 * has a quotient of one digit, estimated in floating point from the leading digits. */
#ifndef SHIM_KERNELS_MODEXP_FMA_DIVIDE_H
#define SHIM_KERNELS_MODEXP_FMA_DIVIDE_H

#include <string.h>

#include "columns.h"

/* x / B^(k - 2), from its three leading digits. */
FMA_INLINE vec leading(const vec *x, struct fma_form f)
{
    const vec radix = vec_of(RADIX(f));
    vec upper = vec_fma_rounded(digit_of(x, f.k, f), radix, digit_of(x, f.k - 1, f));
    return vec_fma_rounded(upper, radix, digit_of(x, f.k - 2, f));
}

/* 1 / d, for 1/2 <= d * seed <= 1. A division's time may depend on its operands, so this is
 * Newton's method: the error starts at 1/2 or less, and each step squares it. */
FMA_INLINE vec reciprocal(vec d, double seed)
{
    vec y = vec_of(seed);
    for (int step = 0; step < 6; step++)
        y = vec_fma_rounded(y, vec_fma_rounded(-d, y, vec_of(1)), y);
    return y;
}

/* x -= q N, where q is x / N to within 1/2 + 2^-50 |x / N|. Needs |x| < 15 B N. */
static FMA_TARGET void subtract_nearest_multiple(vec *x, const struct fma_context *context,
                                                 struct fma_form f)
{
    /* Doubles within 2^51 of this are the integers. */
    const vec integers = vec_of(0x1.8p52);
    vec minus_q = integers - vec_fma_rounded(leading(x, f), context->reciprocal, integers);
    vec high = {0}, carry = {0};
    for (int v = 0; v < FMA_VECTORS(f, f.k + 1); v++) {
        struct columns sum = columns_from(x[v], f);
        columns_add_product(&sum, minus_q, &context->modulus[v], f);
        x[v] = digits_carry(columns_join(sum, &high, f), &carry, f);
    }
}

/* x *= B, for x of k digits. */
static FMA_TARGET void shift_up(vec *x, struct fma_form f)
{
    vec previous = {0};
    for (int v = 0; v < FMA_VECTORS(f, f.k + 1); v++) {
        vec current = x[v];
        x[v] = moved_up(previous, current, 1, f);
        previous = current;
    }
}

/* Completes a context whose modulus is set. */
static inline FMA_TARGET void fma_make_powers(struct fma_context *context,
                                              const struct fma_form *form)
{
    const struct fma_form f = *form;
    const int top_bits = 64 * f.limbs - (f.k - 1) * f.bits;
    const double seed = (double)(INT64_C(1) << (52 - top_bits)) * 0x1p-52 * UNIT(f);
    context->reciprocal = reciprocal(leading(context->modulus, f), seed);

    vec *x = context->product, *powers = context->powers;
    memset(x, 0, sizeof context->product);
    for (int i = 0; i < f.moduli; i++)
        ((real_digit *)x)[(f.k - 1) * f.moduli + i] = 1;
    for (int j = 0; j < f.powers; j++) {
        shift_up(x, f);
        subtract_nearest_multiple(x, context, f);
        for (int v = 0; v < FMA_VECTORS(f, f.k); v++)
            *powers++ = x[v];
    }
}

/* Brings an operand to the congruent number with |x| < 0.51 N. */
static void fma_reduce_fully(vec *x, const struct fma_context *context, const struct fma_form *form)
{
    for (int pass = 0; pass < 2; pass++)
        subtract_nearest_multiple(x, context, *form);
}

#endif
