/*
 * r = (T's low k digits) + sum of T[k + j] * P[j], two rows at a time with one multiplication:
 *
 *     s P + t Q = (s + Q)(t + P) - s t - P Q
 *
 * This is Winograd's inner product. Each column's sum starts at minus its sum of P Q, which depends
 * on the modulus alone. The sum of s t is the same in every column, and is called the excess.
 *
 * Two rows then cost three additions and three multiply-adds, in place of four and four.
 */
#ifndef SHIM_KERNELS_MODEXP_AVX2_FOLD_H
#define SHIM_KERNELS_MODEXP_AVX2_FOLD_H

#include "context.h"

#include "../fma/windows.h"

enum { FIRST_BLOCK = 3, LONGEST_BLOCK = 5 };

struct stage {
    vec *r;
    const vec *t, *powers;
    const struct columns *starts;
    int k, rows, vectors; /* the vectors of a row */
    struct columns excess;
    vec origin;      /* the `high` of a column that holds nothing but the excess */
    vec high, carry; /* what the last finished vector of columns hands to the next */
};

FMA_INLINE void add_split(struct columns *sum, vec a, vec b, struct fma_form f)
{
    (void)f;
    vec_add_split(&sum->high, &sum->low, a, b);
    CHECK_COLUMNS(*sum, f);
}

/* The excess's low part leaves each column by way of the high part of the one below. */
FMA_INLINE void note_excess(struct stage *stage, struct fma_form f)
{
    const struct columns excess = tidied(stage->excess);
    stage->high = excess.low * -RADIX(f);
    stage->origin = excess.high - stage->high;
    CHECK_WITHIN(stage->origin, BIAS(f), 0x1p51 * RADIX(f));
}

FMA_INLINE void finish_vector(struct stage *stage, int v, struct columns sum, struct fma_form f)
{
    const vec wide = columns_join_from(stage->origin, sum, &stage->high, f);
    stage->r[v] = digits_carry(wide, &stage->carry, f);
}

/* Sums `count` vectors from v on. The first block sums the excess as well. */
FMA_INLINE void fold_block(struct stage *stage, int v, int count, bool first, struct fma_form f)
{
    struct columns sum[LONGEST_BLOCK];
    UNROLL
    for (int g = 0; g < LONGEST_BLOCK; g++)
        if (g < count) {
            lanes low = (lanes)stage->t[v + g];
            if (g == count - 1 && !first)
                low &= lanes_below(stage->k * f.moduli - LANES * (v + g));
            sum[g] = stage->starts[v + g];
            sum[g].low += (vec)low;
        }

    const vec *p = stage->powers + v;
    const real_digit *digit = (const real_digit *)stage->t + (long)stage->k * f.moduli;
    const real_digit *end = digit + (long)stage->rows * f.moduli;
    ROLLED
    do {
        const vec s = reloaded_digit((const vec *)digit, 0, f);
        const vec t = digit_of((const vec *)digit, 1, f), *q = p + stage->vectors;
        if (first)
            add_split(&stage->excess, s, t, f);
        UNROLL
        for (int g = 0; g < LONGEST_BLOCK; g++)
            if (g < count)
                add_split(&sum[g], s + q[g], t + p[g], f);
        p = q + stage->vectors;
        digit += 2L * f.moduli;
    } while (digit < end);

    if (first)
        note_excess(stage, f);
    UNROLL
    for (int g = 0; g < LONGEST_BLOCK; g++)
        if (g < count)
            finish_vector(stage, v + g, sum[g], f);
}

/* Sums the first of so many blocks that share the vectors from v on. Returns its length. */
FMA_INLINE int fold_share(struct stage *stage, int v, int blocks, struct fma_form f)
{
    const int left = stage->vectors - v;
    if (left == 5 * blocks) {
        fold_block(stage, v, 5, false, f);
        return 5;
    }
    if (left >= 4 * blocks) {
        fold_block(stage, v, 4, false, f);
        return 4;
    }
    fold_block(stage, v, 3, false, f);
    return 3;
}

/* r may be t. */
FMA_INLINE void fold_stage(struct stage *stage, struct fma_form f)
{
    stage->excess = columns_from(vec_of(0), f);
    stage->carry = vec_of(0);
    fold_block(stage, 0, FIRST_BLOCK, true, f);
    const int blocks = (stage->vectors - FIRST_BLOCK + LONGEST_BLOCK - 1) / LONGEST_BLOCK;
    int v = FIRST_BLOCK;
    EACH(f, 0, blocks, 1, v += fold_share(stage, v, blocks - i, f))
    if (stage->k % FMA_WIDTH(f) == 0)
        finish_vector(stage, stage->vectors, stage->excess, f);
}

FMA_INLINE void fold(const struct modmul *m, vec *r, struct fma_form f)
{
    struct fma_context *context = m->context;
    const int k = FORM_FIELD(m, f, k), apart = FORM_FIELD(m, f, stage), step = apart / FMA_WIDTH(f);
    struct stage stage;
    stage.powers = context->powers;
    stage.starts = avx2_context_of(m)->starts;
    stage.k = k;
    stage.rows = apart + 2;
    stage.vectors = FMA_VECTORS(f, k);

    vec *t = context->product;
    for (int reach = apart; reach < k; reach += apart)
        t += step;
    for (;; t -= step) {
        stage.t = t;
        stage.r = t == context->product ? r : t;
        fold_stage(&stage, f);
        if (t == context->product)
            return;
        t[FMA_VECTORS(f, k + 1)] = vec_of(0); /* the next stage's last row may lie there */
    }
}

#endif
