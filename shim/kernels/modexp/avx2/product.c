/*
 * T = a * b. Row i is digit i of one factor times the other, and covers columns i to i + k. So the
 * vectors of a block in T's lower half share their first rows, and end one after another; in the
 * upper half they start one after another, and share their last rows.
 *
 * A square takes the cross products on one side of the diagonal, and picks in each half the side
 * that gives its blocks the same outline.
 */
#include "products.h"

#include "../fma/windows.h"

enum { BLOCK = 6 };

struct block {
    struct columns sum[BLOCK];
    const real_digit *digit; /* the next row's */
    const vec *window;       /* of the next row, for the first vector */
};

FMA_INLINE void start_block(struct block *block, int v, int row, const vec *a, const vec *windows,
                            struct fma_form f)
{
    UNROLL
    for (int g = 0; g < BLOCK; g++)
        block->sum[g] = columns_from(vec_of(0), f);
    block->digit = (const real_digit *)a + (long)row * f.moduli;
    block->window = windows + WINDOW(f, FMA_WIDTH(f) * v - row);
}

FMA_INLINE void add_vector(struct block *block, int g, vec digit, struct fma_form f)
{
    columns_add_product(&block->sum[g], digit, block->window + (long)g * FMA_WIDTH(f), f);
}

FMA_INLINE vec next_digit(const struct block *block, struct fma_form f)
{
    return reloaded_digit((const vec *)block->digit, 0, f);
}

/* Adds the next row to the vectors from `first` to before `end`. */
FMA_INLINE void add_row(struct block *block, vec digit, int first, int end, struct fma_form f)
{
    UNROLL
    for (int g = 0; g < BLOCK; g++)
        if (g >= first && g < end)
            add_vector(block, g, digit, f);
    block->digit += f.moduli;
    block->window--;
}

FMA_INLINE void add_whole_rows(struct block *block, const real_digit *end, struct fma_form f)
{
#pragma GCC unroll 1
    while (block->digit < end)
        add_row(block, next_digit(block, f), 0, BLOCK, f);
}

/* The rows in which vector g ends. */
FMA_INLINE void end_vector(struct block *block, int g, bool square, struct fma_form f)
{
    UNROLL
    for (int row = 0; row < LANES; row++)
        if (row < FMA_WIDTH(f) >> square) {
            const vec digit = next_digit(block, f);
            add_vector(block, g, square ? digit * diagonal_weights(row, f) : digit, f);
            add_row(block, digit, g + 1, BLOCK, f);
        }
}

/* The rows in which vector g starts, of those before `end`. */
FMA_INLINE void start_vector(struct block *block, int g, const real_digit *end, bool square,
                             struct fma_form f)
{
    UNROLL
    for (int row = 0; row < LANES; row++)
        if (row < FMA_WIDTH(f) >> square && block->digit < end) {
            const vec digit = next_digit(block, f);
            add_vector(block, g, square ? digit * (1 - diagonal_weights(row, f)) : digit, f);
            add_row(block, digit, 0, g, f);
        }
}

/* Fills the windows of a, or of 2a for a square. */
FMA_INLINE void spread_all(vec *windows, const vec *a, int vectors, bool square, struct fma_form f)
{
    vec previous = {0};
#pragma GCC unroll 2
    for (int v = 0; v < vectors; v++) {
        const vec current = square ? a[v] + a[v] : a[v];
        UNROLL
        for (int places = LANES - 1; places >= 0; places--)
            if (places < FMA_WIDTH(f))
                *windows++ = moved_up(previous, current, places, f);
        previous = current;
    }
    UNROLL
    for (int places = LANES - 1; places > 0; places--)
        if (places < FMA_WIDTH(f))
            *windows++ = moved_up(previous, vec_of(0), places, f);
}

FMA_INLINE void product(const struct modmul *m, const vec *a, const vec *b, bool square,
                        struct fma_form f)
{
    struct fma_context *context = m->context;
    const int k = fma_form_of(m)->k, width = FMA_WIDTH(f), half = FMA_VECTORS(f, k + 1);
    const real_digit *digits = (const real_digit *)a, *end = digits + (long)(k + 1) * f.moduli;
    vec *t = context->product, high = {0}, carry = {0};
    struct block block;
    wipe_note_frame(m->deepest);
    spread_all(context->windows, b, half, square, f);

    /* The first block may start below vector 0. The fold only adds to these digits. */
    for (int v = (half - 1) % BLOCK + 1 - BLOCK; v < half; v += BLOCK) {
        start_block(&block, v, 0, a, context->windows, f);
        add_whole_rows(&block, digits + (long)v * (LANES >> square), f);
        UNROLL
        for (int g = 0; g < BLOCK; g++)
            if (v + g >= 0) {
                end_vector(&block, g, square, f);
                t[v + g] = columns_join(block.sum[g], &high, f);
            }
    }

    t[half - 1] = digits_carry(t[half - 1], &carry, f);
    const int all = FMA_VECTORS(f, 2 * k + 2);
    for (int v = half; v < all; v += BLOCK) {
        start_block(&block, v, square ? v * (width / 2) : v * width - k, a, context->windows, f);
        UNROLL
        for (int g = 0; g < BLOCK; g++)
            start_vector(&block, g, end, square, f);
        add_whole_rows(&block, end, f);
        UNROLL
        for (int g = 0; g < BLOCK; g++)
            if (v + g < all)
                t[v + g] = digits_carry(columns_join(block.sum[g], &high, f), &carry, f);
    }
}

FMA_TARGET void avx2_product_1(const struct modmul *m, const vec *a, const vec *b)
{
    product(m, a, b, false, AVX2_FORM(1));
}

FMA_TARGET void avx2_product_2(const struct modmul *m, const vec *a, const vec *b)
{
    product(m, a, b, false, AVX2_FORM(2));
}

FMA_TARGET void avx2_square_1(const struct modmul *m, const vec *a)
{
    product(m, a, a, true, AVX2_FORM(1));
}

FMA_TARGET void avx2_square_2(const struct modmul *m, const vec *a)
{
    product(m, a, a, true, AVX2_FORM(2));
}
