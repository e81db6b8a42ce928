/* The only divisions by the modulus: one for each of its powers of B, and two for a result. Each
 * has a quotient of one digit, estimated in floating point from the leading digits. */
#include "modmul.h"
#include "modmul_columns.h"

#include <string.h>

/* x / B^(k - 2), from its three leading digits. */
MODMUL_INLINE vec leading(const vec *x, int k)
{
    const struct digit_pair *digits = (const struct digit_pair *)x;
    const vec radix = _mm512_set1_pd(RADIX);
    vec upper = vec_fma_rounded(vec_broadcast(digits + k), radix, vec_broadcast(digits + k - 1));
    return vec_fma_rounded(upper, radix, vec_broadcast(digits + k - 2));
}

/* 1 / d, for 1/2 <= d * seed <= 1. A division's time may depend on its operands, so this is
 * Newton's method: the error starts at 1/2 or less, and each step squares it. */
MODMUL_INLINE vec reciprocal(vec d, double seed)
{
    const vec one = _mm512_set1_pd(1);
    vec y = _mm512_set1_pd(seed);
    for (int step = 0; step < 6; step++)
        y = vec_fma_rounded(y, vec_fma_rounded(-d, y, one), y);
    return y;
}

/* x -= q N, where q is x / N to within 1/2 + 2^-50 |x / N|. Needs |x| < 11 B N. */
static MODMUL_TARGET void subtract_nearest_multiple(vec *x, const struct modmul_context *context,
                                                    const struct modmul_shape *shape)
{
    /* Doubles within 2^51 of this are the integers. */
    const vec integers = _mm512_set1_pd(0x1.8p52);
    vec minus_q = _mm512_sub_pd(
        integers, vec_fma_rounded(leading(x, shape->digits), context->reciprocal, integers));
    vec high = _mm512_setzero_pd(), carry = high;
    for (int v = 0; v < shape->vectors; v++) {
        struct columns sum = columns_from(x[v]);
        columns_add_product(&sum, minus_q, &context->modulus[v]);
        x[v] = digits_carry(columns_join(sum, &high), &carry);
    }
}

/* x *= B, for x of k digits. */
static MODMUL_TARGET void shift_up(vec *x, const struct modmul_shape *shape)
{
    vec previous = _mm512_setzero_pd();
    for (int v = 0; v < shape->vectors; v++) {
        vec current = x[v];
        x[v] = vec_window(previous, current, 3);
        previous = current;
    }
}

size_t modmul_powers_vectors(const struct modmul_shape *shape)
{
    return (size_t)MODMUL_POWERS(shape->digits) * MODMUL_VECTORS(shape->digits);
}

MODMUL_TARGET void modmul_prepare(struct modmul_context *context, vec *powers,
                                  const struct modmul_shape *shape)
{
    const int k = shape->digits;
    const int top_bits = 64 * (int)shape->limbs - (k - 1) * MODMUL_DIGIT_BITS;
    const double top = (double)(UINT64_C(1) << top_bits) * RADIX;
    context->reciprocal = reciprocal(leading(context->modulus, k), 1 / top);
    context->powers = powers;

    vec *x = context->product;
    memset(x, 0, (size_t)shape->vectors * sizeof *x);
    ((struct digit_pair *)x)[k - 1] = (struct digit_pair){{1, 1}};
    for (int j = 0; j < MODMUL_POWERS(k); j++) {
        shift_up(x, shape);
        subtract_nearest_multiple(x, context, shape);
        for (int v = 0; v < MODMUL_VECTORS(k); v++)
            *powers++ = x[v];
    }
}

void modmul_reduce_fully(vec *x, const struct modmul_context *context,
                         const struct modmul_shape *shape)
{
    for (int pass = 0; pass < 2; pass++)
        subtract_nearest_multiple(x, context, shape);
}
