/* The only divisions by the modulus: one for each of its powers of B, and two for a result. Each
 * has a quotient of one digit, estimated in floating point from the leading digits. */
#ifndef SHIM_KERNELS_MODEXP_FMA_DIVIDE_H
#define SHIM_KERNELS_MODEXP_FMA_DIVIDE_H

#include "columns.h"

/* x / B^(top - 2), from its three digits up to `top`. */
FMA_INLINE vec leading(const vec *x, int top, struct fma_form f)
{
    const vec radix = vec_of(RADIX(f));
    vec upper = vec_fma_rounded(digit_of(x, top, f), radix, digit_of(x, top - 1, f));
    return vec_fma_rounded(upper, radix, digit_of(x, top - 2, f));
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

/* -q, given x / B^(k - 2). q is x / N to within 1/2 + 2^-50 |x / N|. Needs |x| < 15 * 2^47 N. */
FMA_INLINE vec minus_quotient(vec x_leading, const struct fma_context *context)
{
    /* Doubles within 2^51 of this are the integers. */
    const vec integers = vec_of(0x1.8p52);
    return integers - vec_fma_rounded(x_leading, context->reciprocal, integers);
}

/* x -= q N. */
static inline FMA_TARGET void subtract_nearest_multiple(vec *x, const struct fma_context *context,
                                                        struct fma_form f)
{
    const vec minus_q = minus_quotient(leading(x, f.k, f), context);
    vec high = {0}, carry = {0};
    for (int v = 0; v < FMA_VECTORS(f, f.k + 1); v++) {
        struct columns sum = columns_from(x[v], f);
        columns_add_product(&sum, minus_q, &context->modulus[v], f);
        x[v] = digits_carry(columns_join(sum, &high, f), &carry, f);
    }
}

/* For a context whose modulus is set. */
static inline FMA_TARGET void fma_set_reciprocal(struct fma_context *context,
                                                 const struct fma_form *form)
{
    const struct fma_form f = *form;
    const int top_bits = 64 * f.limbs - (f.k - 1) * f.bits;
    const double seed = (double)(INT64_C(1) << (52 - top_bits)) * 0x1p-52 * UNIT(f);
    context->reciprocal = reciprocal(leading(context->modulus, f.k, f), seed);
}

/* Brings an operand to the congruent number with |x| < 0.51 N. */
static inline void fma_reduce_fully(vec *x, const struct fma_context *context,
                                    const struct fma_form *form)
{
    for (int pass = 0; pass < 2; pass++)
        subtract_nearest_multiple(x, context, *form);
}

#endif
