/*
 * Each row is the last times B, less the nearest multiple of N. A row is made from the top down, so
 * that the next quotient is ready when it is done: a public exponent's job is short enough to gain.
 */
#include "powers.h"

#include <string.h>

#include "context.h"

#include "../fma/divide.h"

/* What the two vectors above still need from below them. */
struct descent {
    vec low, upper;  /* of the next vector up: its low parts, and what it hands up a place */
    vec rest, carry; /* of the one above that: its digits without the carries, and those */
};

/* Takes in a vector of x and of N, and gives the vector of B x - q N that is two above. */
FMA_INLINE vec descend(struct descent *d, vec x, const vec *n, vec minus_q, struct fma_form f)
{
    struct columns sum = columns_from(vec_of(-0.0), f);
    columns_add_product(&sum, minus_q, n, f);
    const vec upper = vec_fma(sum.high - BIAS(f), vec_of(UNIT(f)), x);
    const vec wide = d->low + moved_up(upper, d->upper, 1, f);
    CHECK_WITHIN(wide, 0, 0x1p53);
    const vec carry = vec_add_rounded(wide, vec_of(BIAS(f))) - BIAS(f);
    const vec digits = vec_fma(moved_up(carry, d->carry, 1, f), vec_of(UNIT(f)), d->rest);
    CHECK_NORMAL(digits, f);
    *d = (struct descent){sum.low, upper, wide - carry, carry};
    return digits;
}

FMA_INLINE vec next_quotient(const vec *x, int k, const struct fma_context *context,
                             struct fma_form f)
{
    return minus_quotient(leading(x, k - 1, f), context);
}

FMA_INLINE void make_rows(const struct modmul *m, struct fma_form f)
{
    struct fma_context *context = m->context;
    const struct fma_form *form = fma_form_of(m);
    const int k = form->k, vectors = FMA_VECTORS(f, k);
    const vec *n = context->modulus, *x = context->product, zero = {0};
    vec *row = context->powers;
    memset(context->product, 0, (size_t)vectors * sizeof(vec));
    for (int i = 0; i < f.moduli; i++)
        ((real_digit *)context->product)[(k - 1) * f.moduli + i] = 1;
    vec minus_q = next_quotient(x, k, context, f);
    for (int j = 0; j < form->powers; j++, x = row, row += vectors) {
        struct descent d = {0};
        int v = vectors - 1;
        descend(&d, x[v], &n[v], minus_q, f);
        descend(&d, x[v - 1], &n[v - 1], minus_q, f);
        row[v] = descend(&d, x[v - 2], &n[v - 2], minus_q, f);
        row[v - 1] = descend(&d, x[v - 3], &n[v - 3], minus_q, f);
        const vec next = next_quotient(row, k, context, f);
        for (v -= 4; v >= 0; v--)
            row[v + 2] = descend(&d, x[v], &n[v], minus_q, f);
        row[1] = descend(&d, zero, &zero, zero, f);
        row[0] = descend(&d, zero, &zero, zero, f);
        minus_q = next;
    }
}

/* Three sums at a time hide each other's latency. The last three may overlap those before. */
FMA_INLINE void make_starts(const struct modmul *m)
{
    enum { SUMS = 3 };
    const struct fma_context *context = m->context;
    const struct fma_form f = *fma_form_of(m);
    const long vectors = FMA_VECTORS(f, f.k);
    for (long next = 0; next < vectors; next += SUMS) {
        const long v = next + SUMS < vectors ? next : vectors - SUMS;
        struct columns sum[SUMS];
        UNROLL
        for (int g = 0; g < SUMS; g++)
            sum[g] = columns_from(vec_of(0), f);
        const vec *p = context->powers + v;
        for (int j = 0; j < f.powers; j += 2, p += 2 * vectors) {
            UNROLL
            for (int g = 0; g < SUMS; g++)
                columns_add_product(&sum[g], -p[g], &p[vectors + g], f);
        }
        UNROLL
        for (int g = 0; g < SUMS; g++)
            avx2_context_of(m)->starts[v + g] = tidied(sum[g]);
    }
}

FMA_TARGET void avx2_make_powers(const struct modmul *m)
{
    const uint8_t bits = fma_form_of(m)->bits;
    wipe_note_frame(m->deepest);
    if (m->moduli == 2)
        make_rows(m, (struct fma_form){.moduli = 2, .bits = bits});
    else
        make_rows(m, (struct fma_form){.moduli = 1, .bits = bits});
    make_starts(m);
}
