/* A modular product in two passes, neither of which waits on a quotient:
 *
 *     T = a * b,    r = (T's low k digits) + sum of T[k + j] * (B^(k + j) mod N).
 *
 * T is summed row by row: row i is digit i of one factor times the other, and covers columns i to
 * i + k. The second pass folds T's upper digits down, and is one short loop. */
#include "products.h"

#include "../fma/windows.h"

/* Every function takes its form as a constant. */

/* Fills the windows of a, or of 2a for a square, which needs only half of those below digit 0. */
FMA_INLINE void spread(vec *windows, const vec *a, bool for_square, struct fma_form f)
{
    const int width = FMA_WIDTH(f), lowest = 1 - (for_square ? width / 2 : width);
    vec previous = {0};
    UNROLL
    for (int v = 0; v <= FMA_MAX_VECTORS; v++) {
        vec current = {0};
        if (v < FMA_VECTORS(f, f.k + 1))
            current = for_square ? a[v] + a[v] : a[v];
        UNROLL
        for (int places = LANES - 1; places >= 0; places--) {
            const int start = width * v - places;
            if (places < width && start >= lowest && start <= f.k)
                windows[WINDOW(f, start)] = moved_up(previous, current, places, f);
        }
        previous = current;
    }
}

/* A product being summed. Once unrolled, all of this lives in registers. */
struct tally {
    struct columns sum[2 * FMA_MAX_VECTORS];
    /* What the last finished vector of columns hands to the next. */
    vec high;
    vec carry;
};

FMA_INLINE void start_tally(struct tally *tally, struct fma_form f)
{
    /* Compilers drop an addition of -0.0, but not one of +0.0. */
    UNROLL
    for (int v = 0; v < 2 * FMA_MAX_VECTORS; v++)
        tally->sum[v] = columns_from(vec_of(-0.0), f);
    tally->high = tally->carry = vec_of(0);
}

FMA_INLINE void add_vector(struct tally *tally, int row, vec digit, const vec *windows, int v,
                           struct fma_form f)
{
    columns_add_product(&tally->sum[v], digit, &windows[WINDOW(f, FMA_WIDTH(f) * v - row)], f);
}

/* Adds a row's vectors from `first` on. */
FMA_INLINE void add_row(struct tally *tally, int row, vec digit, const vec *windows, int first,
                        struct fma_form f)
{
    UNROLL
    for (int i = 0; i <= FMA_MAX_VECTORS; i++)
        if (first + i <= (row + f.k) / FMA_WIDTH(f))
            add_vector(tally, row, digit, windows, first + i, f);
}

/* Stores a finished vector of T. Digits that the fold only adds to may stay wide. */
FMA_INLINE void store_product(struct tally *tally, int v, struct fma_context *context,
                              struct fma_form f)
{
    vec wide = columns_join(tally->sum[v], &tally->high, f);
    bool stays_wide = v < (f.k + f.stage) / FMA_WIDTH(f);
    context->product[v] = stays_wide ? wide : digits_carry(wide, &tally->carry, f);
}

FMA_INLINE void multiply_row(int row, struct tally *tally, const vec *a,
                             struct fma_context *context, struct fma_form f)
{
    const int first = row / FMA_WIDTH(f);
    add_row(tally, row, reloaded_digit(a, row, f), context->windows, first, f);
    if ((row + 1) % FMA_WIDTH(f) == 0)
        store_product(tally, first, context, f);
}

FMA_INLINE void square_row(int row, struct tally *tally, const vec *a, struct fma_context *context,
                           struct fma_form f)
{
    const int first = 2 * row / FMA_WIDTH(f);
    vec digit = reloaded_digit(a, row, f);
    add_vector(tally, row, digit * diagonal_weights(row, f), context->windows, first, f);
    add_row(tally, row, digit, context->windows, first + 1, f);
    if (2 * (row + 1) % FMA_WIDTH(f) == 0)
        store_product(tally, first, context, f);
}

FMA_INLINE void store_rest(struct tally *tally, int columns, struct fma_context *context,
                           struct fma_form f)
{
    UNROLL
    for (int v = 0; v < 2 * FMA_MAX_VECTORS; v++)
        if (v >= columns / FMA_WIDTH(f) && v < FMA_VECTORS(f, 2 * f.k + 2))
            store_product(tally, v, context, f);
}

/* T = a * b. As a function, with k not yet known, this takes clang minutes to compile. */
#define PRODUCT(a, b, square, step, context, k, f)                                                 \
    struct tally tally;                                                                            \
    start_tally(&tally, f);                                                                        \
    spread((context)->windows, (const vec *)(b), square, f);                                       \
    EACH_ROW((k) + 1, step, &tally, (const vec *)(a), context, f);                                 \
    store_rest(&tally, ((square) + 1) * ((k) + 1), context, f)

/* r = t's low k digits, plus each of the next `rows` digits times its place's residue. */
FMA_INLINE void fold_rows(vec *r, const vec *t, int rows, const vec *power, struct fma_form f)
{
    const int whole = f.k / FMA_WIDTH(f), rest = f.k % FMA_WIDTH(f);
    struct tally tally;
    start_tally(&tally, f);
    UNROLL
    for (int v = 0; v < FMA_MAX_VECTORS; v++)
        if (v < whole)
            tally.sum[v].low = t[v];
    if (rest)
        tally.sum[whole].low = (vec)((lanes)t[whole] & lanes_below(rest * f.moduli));

#pragma GCC unroll 1 /* as a loop it stays in the cache of decoded instructions */
    for (int j = 0; j < rows; j++, power += FMA_VECTORS(f, f.k)) {
        vec digit = reloaded_digit(t, f.k + j, f);
        UNROLL
        for (int v = 0; v < FMA_MAX_VECTORS; v++)
            if (v < FMA_VECTORS(f, f.k))
                columns_add_product(&tally.sum[v], digit, &power[v], f);
    }

    UNROLL
    for (int v = 0; v < FMA_MAX_VECTORS; v++)
        if (v < FMA_VECTORS(f, f.k + 1))
            r[v] = digits_carry(columns_join(tally.sum[v], &tally.high, f), &tally.carry, f);
}

/* r = T (mod N), in k + 1 digits. */
FMA_INLINE void fold(vec *r, struct fma_context *context, struct fma_form f)
{
    vec *upper = context->product + f.stage / FMA_WIDTH(f);
    fold_rows(f.stage ? upper : r, upper, f.k + 2 - f.stage, context->powers, f);
    if (f.stage)
        fold_rows(r, context->product, f.stage + 1, context->powers, f);
}

#define ROWS(k, stage) (2 * (stage) > (k) ? (stage) + 1 : (k) + 2 - (stage))

#define DEFINE_SHAPE(moduli, length, bits, k, stage)                                               \
    _Static_assert((k) * (bits) >= (length) + 10, "the top digit needs headroom");                 \
    _Static_assert(3 * ((k) + 1 + ROWS(k, stage)) < 4 * ((1 << (53 - (bits))) - 1),                \
                   "sums must be exact");                                                          \
    DEFINE_FUNCTIONS(moduli##x##length, k,                                                         \
                     ((struct fma_form){moduli, (length) / 64, bits, k, stage, ROWS(k, stage)}))   \
    static const struct fma_shape shape_##moduli##x##length = {                                    \
        {moduli, (length) / 64, bits, k, stage, ROWS(k, stage)},                                   \
        avx512_multiply_##moduli##x##length,                                                       \
        avx512_square_##moduli##x##length}

#define DEFINE_FUNCTIONS(name, k, form)                                                            \
    static FMA_TARGET                                                                              \
        __attribute__((noinline)) void avx512_fold_##name(const struct modmul *m, void *r)         \
    {                                                                                              \
        wipe_note_frame(m->deepest);                                                               \
        fold(r, m->context, form);                                                                 \
    }                                                                                              \
    static FMA_TARGET void avx512_multiply_##name(const struct modmul *m, void *r, const void *a,  \
                                                  const void *b)                                   \
    {                                                                                              \
        struct fma_context *context = m->context;                                                  \
        PRODUCT(a, b, false, multiply_row, context, k, form);                                      \
        wipe_note_frame(m->deepest);                                                               \
        avx512_fold_##name(m, r);                                                                  \
    }                                                                                              \
    static FMA_TARGET void avx512_square_##name(const struct modmul *m, void *r, const void *a)    \
    {                                                                                              \
        struct fma_context *context = m->context;                                                  \
        PRODUCT(a, a, true, square_row, context, k, form);                                         \
        wipe_note_frame(m->deepest);                                                               \
        avx512_fold_##name(m, r);                                                                  \
    }

DEFINE_SHAPE(2, 1024, 47, 22, 0);
DEFINE_SHAPE(2, 1536, 47, 33, 0);
DEFINE_SHAPE(2, 2048, 47, 44, 24);
DEFINE_SHAPE(1, 1024, 47, 22, 0);
DEFINE_SHAPE(1, 1536, 47, 33, 0);
DEFINE_SHAPE(1, 2048, 46, 45, 0);
DEFINE_SHAPE(1, 3072, 46, 67, 32);

const struct fma_shape *const avx512_shapes[] = {&shape_2x1024, &shape_2x1536, &shape_2x2048,
                                                 &shape_1x1024, &shape_1x1536, &shape_1x2048,
                                                 &shape_1x3072, NULL};
