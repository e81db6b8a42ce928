/* A modular product in two passes, neither of which waits on a quotient:
 *
 *     T = a * b,    r = (T's low k digits) + sum of T[k + j] * (B^(k + j) mod N).
 *
 * T is summed row by row: row i is digit i of one factor times the other, and covers columns i to
 * i + k. The second pass folds T's upper digits down, and is one short loop. */
#include "modmul.h"
#include "modmul_columns.h"

/* Every function takes k, the modulus's digits, as a constant. */

MODMUL_INLINE int last_vector_of_row(int row, int k)
{
    return (row + k) / 4;
}

MODMUL_INLINE vec digit_of(const vec *digits, int i)
{
    /* Reloading is free. Without this, compilers keep old loads alive by spilling the sums. */
    __asm__ volatile("" ::: "memory");
    return vec_broadcast((const struct digit_pair *)digits + i);
}

/* Fills the windows of a, or of 2a for a square, which needs none that start below digit -1. */
MODMUL_INLINE void spread(vec *windows, const vec *a, bool for_square, int k)
{
    vec previous = _mm512_setzero_pd();
    MODMUL_UNROLL
    for (int v = 0; v <= MODMUL_MAX_VECTORS; v++) {
        vec current = v < MODMUL_VECTORS(k + 1) ? a[v] : _mm512_setzero_pd();
        if (for_square && v < MODMUL_VECTORS(k + 1))
            current = _mm512_add_pd(current, current);
        const int start = 4 * v, lowest = for_square ? -1 : -3;
        if (start - 3 >= lowest && start - 3 <= k)
            windows[start] = vec_window(previous, current, 1);
        if (start - 2 >= lowest && start - 2 <= k)
            windows[start + 1] = vec_window(previous, current, 2);
        if (start - 1 <= k)
            windows[start + 2] = vec_window(previous, current, 3);
        if (start <= k)
            windows[start + 3] = current;
        previous = current;
    }
}

/* A product being summed. Once unrolled, all of this lives in registers. */
struct tally {
    struct columns sum[2 * MODMUL_MAX_VECTORS];
    /* What the last finished vector of columns hands to the next. */
    vec high;
    vec carry;
};

MODMUL_INLINE void start_tally(struct tally *tally)
{
    /* Compilers drop an addition of -0.0, but not one of +0.0. */
    MODMUL_UNROLL
    for (int v = 0; v < 2 * MODMUL_MAX_VECTORS; v++)
        tally->sum[v] = columns_from(_mm512_set1_pd(-0.0));
    tally->high = tally->carry = _mm512_setzero_pd();
}

/* Adds vectors first..last of a row. */
MODMUL_INLINE void add_row(struct tally *tally, int row, vec digit, const vec *windows, int first,
                           int last)
{
    MODMUL_UNROLL
    for (int v = 0; v < 2 * MODMUL_MAX_VECTORS; v++)
        if (v >= first && v <= last)
            columns_add_product(&tally->sum[v], digit, &windows[4 * v - row + 3]);
}

/* Stores a finished vector of T. Digits that the fold only adds to may stay wide. */
MODMUL_INLINE void store_product(struct tally *tally, int v, struct modmul_context *context, int k)
{
    vec wide = columns_join(tally->sum[v], &tally->high);
    bool stays_wide = v < (k + MODMUL_STAGE(k)) / 4;
    context->product[v] = stays_wide ? wide : digits_carry(wide, &tally->carry);
}

MODMUL_INLINE void store_rest(struct tally *tally, int first, struct modmul_context *context, int k)
{
    MODMUL_UNROLL
    for (int v = 0; v < 2 * MODMUL_MAX_VECTORS; v++)
        if (v >= first && v < MODMUL_VECTORS(2 * k + 2))
            store_product(tally, v, context, k);
}

MODMUL_INLINE void multiply_row(int row, struct tally *tally, const vec *a,
                                struct modmul_context *context, int k)
{
    add_row(tally, row, digit_of(a, row), context->windows, row / 4, last_vector_of_row(row, k));
    if (row % 4 == 3)
        store_product(tally, row / 4, context, k);
}

/* T = a * b. */
MODMUL_INLINE void multiply(const vec *a, const vec *b, struct modmul_context *context, int k)
{
    struct tally tally;
    start_tally(&tally);
    spread(context->windows, b, false, k);
    MODMUL_EACH_ROW(k + 1, multiply_row, &tally, a, context, k);
    store_rest(&tally, (k + 1) / 4, context, k);
}

/* The other factor is 2a, and row i starts at column 2i: each cross product is computed once. */
MODMUL_INLINE void square_row(int row, struct tally *tally, const vec *a,
                              struct modmul_context *context, int k)
{
    const int first = row / 2;
    vec digit = digit_of(a, row);
    /* Drops the products left of the diagonal, and undoes the doubling on it. */
    vec weights = row % 2 ? vec_of(0, 0, 0.5, 1) : vec_of(0.5, 1, 1, 1);
    add_row(tally, row, _mm512_mul_pd(digit, weights), context->windows, first, first);
    add_row(tally, row, digit, context->windows, first + 1, last_vector_of_row(row, k));
    if (row % 2 == 1)
        store_product(tally, first, context, k);
}

/* T = a * a. */
MODMUL_INLINE void square(const vec *a, struct modmul_context *context, int k)
{
    struct tally tally;
    start_tally(&tally);
    spread(context->windows, a, true, k);
    MODMUL_EACH_ROW(k + 1, square_row, &tally, a, context, k);
    store_rest(&tally, (k + 1) / 2, context, k);
}

/* r = t's low k digits, plus each of the next `rows` digits times its place's residue. */
MODMUL_INLINE void fold_rows(vec *r, const vec *t, int rows, const vec *power, int k)
{
    struct tally tally;
    start_tally(&tally);
    MODMUL_UNROLL
    for (int v = 0; v < MODMUL_MAX_VECTORS; v++)
        if (v < k / 4)
            tally.sum[v].low = t[v];
    if (k % 4)
        tally.sum[k / 4].low = _mm512_maskz_mov_pd((1 << 2 * (k % 4)) - 1, t[k / 4]);

#pragma GCC unroll 1 /* as a loop it stays in the cache of decoded instructions */
    for (int j = 0; j < rows; j++, power += MODMUL_VECTORS(k)) {
        vec digit = digit_of(t, k + j);
        MODMUL_UNROLL
        for (int v = 0; v < MODMUL_MAX_VECTORS; v++)
            if (v < MODMUL_VECTORS(k))
                columns_add_product(&tally.sum[v], digit, &power[v]);
    }

    MODMUL_UNROLL
    for (int v = 0; v < MODMUL_MAX_VECTORS; v++)
        if (v < MODMUL_VECTORS(k + 1))
            r[v] = digits_carry(columns_join(tally.sum[v], &tally.high), &tally.carry);
}

/* r = T (mod N), in k + 1 digits. */
MODMUL_INLINE void fold(vec *r, struct modmul_context *context, int k)
{
    vec *upper = context->product + MODMUL_STAGE(k) / 4;
    if (MODMUL_STAGE(k))
        fold_rows(upper, upper, k + 2 - MODMUL_STAGE(k), context->powers, k);
    fold_rows(r, context->product, MODMUL_POWERS(k), context->powers, k);
}

#define DEFINE_SHAPE(bits, k)                                                                      \
    _Static_assert((k)*MODMUL_DIGIT_BITS >= (bits) + 10, "the top digit needs headroom");          \
    _Static_assert(3 * ((k) + 1 + MODMUL_POWERS(k)) < 4 * 63, "sums must be exact");               \
    static MODMUL_TARGET                                                                           \
        __attribute__((noinline)) void fold_##bits(vec *r, struct modmul_context *context)         \
    {                                                                                              \
        fold(r, context, k);                                                                       \
    }                                                                                              \
    static MODMUL_TARGET void multiply_##bits(vec *r, const vec *a, const vec *b,                  \
                                              struct modmul_context *context)                      \
    {                                                                                              \
        multiply(a, b, context, k);                                                                \
        fold_##bits(r, context);                                                                   \
    }                                                                                              \
    static MODMUL_TARGET void square_##bits(vec *r, const vec *a, struct modmul_context *context)  \
    {                                                                                              \
        square(a, context, k);                                                                     \
        fold_##bits(r, context);                                                                   \
    }                                                                                              \
    static const struct modmul_shape shape_##bits = {(bits) / 64, k, MODMUL_VECTORS((k) + 1),      \
                                                     multiply_##bits, square_##bits}

DEFINE_SHAPE(1024, 22);
DEFINE_SHAPE(1536, 33);
DEFINE_SHAPE(2048, 44);

const struct modmul_shape *modmul_shape_for(size_t limbs)
{
    static const struct modmul_shape *const shapes[] = {&shape_1024, &shape_1536, &shape_2048};
    for (size_t i = 0; i < sizeof shapes / sizeof shapes[0]; i++)
        if (shapes[i]->limbs == limbs)
            return shapes[i];
    return NULL;
}
