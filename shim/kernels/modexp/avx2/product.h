/*
 * T = a * b. Row i is digit i of one factor times the other, and covers columns i to i + k. So the
 * vectors of a block in T's lower half share their first rows, and end one after another; in the
 * upper half they start one after another, and share their last rows. Each block is thus a
 * rectangle and a triangle.
 *
 * A square takes the cross products on one side of the diagonal, and picks in each half the side
 * that gives its blocks the same outline.
 */
#ifndef SHIM_KERNELS_MODEXP_AVX2_PRODUCT_H
#define SHIM_KERNELS_MODEXP_AVX2_PRODUCT_H

#include "context.h"

#include "../fma/windows.h"

enum { BLOCK = 6 };

struct block {
    struct columns sum[BLOCK];
    const real_digit *digit; /* of the current row */
    const vec *window;       /* of that row, for the first vector */
};

FMA_INLINE void skip_rows(struct block *block, long rows, struct fma_form f)
{
    block->digit += rows * f.moduli;
    block->window -= rows;
}

FMA_INLINE void start_block(struct block *block, int v, int row, const vec *a, const vec *windows,
                            struct fma_form f)
{
    UNROLL
    for (int g = 0; g < BLOCK; g++)
        block->sum[g] = columns_from(vec_of(-0.0), f);
    block->digit = (const real_digit *)a;
    block->window = windows + WINDOW(f, FMA_WIDTH(f) * v);
    skip_rows(block, row, f);
}

/* Adds the row that is `ahead` of the current one to the vectors from `first` to before `end`. */
FMA_INLINE void add_row(struct block *block, int ahead, vec digit, int first, int end,
                        struct fma_form f)
{
    UNROLL
    for (int g = 0; g < BLOCK; g++)
        if (g >= first && g < end)
            columns_add_product(&block->sum[g], digit, &block->window[g * FMA_WIDTH(f) - ahead], f);
}

FMA_INLINE void add_rectangle(struct block *block, int rows, struct fma_form f)
{
    ROLLED
    for (int row = 0; row < rows; row++, skip_rows(block, 1, f))
        add_row(block, 0, reloaded_digit((const vec *)block->digit, 0, f), 0, BLOCK, f);
}

/*
 * A triangle has a step for each vector, of this many rows. A pass takes one row of each step, so
 * that its short rows, which wait on their sums, lie among long ones.
 */
#define STEP_ROWS(f, square) (FMA_WIDTH(f) >> (square))

/* Leaves out the vectors before `first`. */
FMA_INLINE void lower_pass(int pass, struct block *block, int first, bool square, struct fma_form f)
{
    UNROLL
    for (int g = 0; g < BLOCK; g++)
        if (g >= first) {
            const int ahead = g * STEP_ROWS(f, square);
            const vec digit = reloaded_digit((const vec *)block->digit, ahead, f);
            add_row(block, ahead, square ? digit * diagonal_weights(pass, f) : digit, g, g + 1, f);
            add_row(block, ahead, digit, g + 1, BLOCK, f);
        }
    skip_rows(block, 1, f);
}

/* The factor has only so many rows left, counted from the triangle's first. */
FMA_INLINE void upper_pass(int pass, struct block *block, int rows, bool square, struct fma_form f)
{
    UNROLL
    for (int g = 0; g < BLOCK; g++) {
        const int ahead = g * STEP_ROWS(f, square);
        if (pass < rows - ahead) {
            const vec digit = reloaded_digit((const vec *)block->digit, ahead, f);
            add_row(block, ahead, digit, 0, g, f);
            add_row(block, ahead, square ? digit * (1 - diagonal_weights(pass, f)) : digit, g,
                    g + 1, f);
        }
    }
    skip_rows(block, 1, f);
}

/* A square's passes differ in their weights, and are few. */
#define EACH_PASS(square, f, pass, ...)                                                            \
    if (square) {                                                                                  \
        pass(0, __VA_ARGS__, true, f);                                                             \
        if (STEP_ROWS(f, true) > 1)                                                                \
            pass(1, __VA_ARGS__, true, f);                                                         \
    } else {                                                                                       \
        ROLLED for (int i = 0; i < STEP_ROWS(f, false); i++) pass(i, __VA_ARGS__, false, f);       \
    }

/* A product being summed. */
struct tally {
    const vec *a;
    vec *windows, *t;
    int k;
    vec high, carry; /* what the last finished vector of columns hands to the next */
};

/* Fills the windows that end in vector v. The last vector, of zeros, needs no whole one. */
FMA_INLINE void spread_vector(int v, vec *windows, vec *previous, vec current, bool last,
                              struct fma_form f)
{
    UNROLL
    for (int places = LANES - 1; places >= 0; places--)
        if (places < FMA_WIDTH(f) && places >= last)
            windows[WINDOW(f, FMA_WIDTH(f) * v - places)] = moved_up(*previous, current, places, f);
    *previous = current;
}

/* The first may start below vector 0, and is then a part of a triangle. */
FMA_INLINE void lower_block(int v, struct tally *tally, bool square, struct fma_form f)
{
    const int whole_rows = v * STEP_ROWS(f, square);
    struct block block;
    start_block(&block, v, whole_rows < 0 ? whole_rows : 0, tally->a, tally->windows, f);
    add_rectangle(&block, whole_rows, f);
    EACH_PASS(square, f, lower_pass, &block, -v)
    UNROLL
    for (int g = 0; g < BLOCK; g++)
        if (v + g >= 0)
            tally->t[v + g] = columns_join(block.sum[g], &tally->high, f);
}

FMA_INLINE void upper_block(int v, struct tally *tally, bool square, struct fma_form f)
{
    const int k = tally->k, first_row = square ? v * STEP_ROWS(f, true) : v * FMA_WIDTH(f) - k;
    const int rows = k + 1 - first_row;
    struct block block;
    start_block(&block, v, first_row, tally->a, tally->windows, f);
    EACH_PASS(square, f, upper_pass, &block, rows)
    skip_rows(&block, (long)(BLOCK - 1) * STEP_ROWS(f, square), f);
    add_rectangle(&block, rows - BLOCK * STEP_ROWS(f, square), f);
    UNROLL
    for (int g = 0; g < BLOCK; g++)
        if (v + g < FMA_VECTORS(f, 2 * k + 2))
            tally->t[v + g] =
                digits_carry(columns_join(block.sum[g], &tally->high, f), &tally->carry, f);
}

/* Sets the context's product. Digits below k may stay wide, since the fold only adds to them. */
FMA_INLINE void product(const struct modmul *m, const vec *a, const vec *b, bool square,
                        struct fma_form f)
{
    struct fma_context *context = m->context;
    const int k = FORM_FIELD(m, f, k), half = FMA_VECTORS(f, k + 1);
    struct tally tally = {a, context->windows, context->product, k, {0}, {0}};
    vec previous = {0};
    EACH(f, 0, half, 1,
         spread_vector(i, tally.windows, &previous, square ? b[i] + b[i] : b[i], false, f))
    spread_vector(half, tally.windows, &previous, vec_of(0), true, f);

    EACH(f, (half - 1) % BLOCK + 1 - BLOCK, half, BLOCK, lower_block(i, &tally, square, f))
    tally.t[half - 1] = digits_carry(tally.t[half - 1], &tally.carry, f);
    EACH(f, half, FMA_VECTORS(f, 2 * k + 2), BLOCK, upper_block(i, &tally, square, f))
}

#endif
