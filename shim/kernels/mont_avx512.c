/* Montgomery multiplication as three products, none of which waits on a digit-by-digit quotient:
 *
 *     T = a * b,    Q = T * (-1/N) mod R,    r = (T + Q * N) / R.
 *
 * Q needs only the low half of its product, and r only the high half. Each product is summed row
 * by row: row i is digit i of one factor times the other, and covers columns i to i + n - 1. */
#include "mont.h"
#include "mont_columns.h"

/* The compile-time part of a mont_shape. */
struct size {
    int digits;
    int bits;
};

MONT_INLINE int vectors(struct size size)
{
    return (MONT_GUARD + size.digits) / 4;
}

MONT_INLINE int last_vector_of_row(int row, struct size size)
{
    return (row + size.digits - 1) / 4;
}

MONT_INLINE vec digit_of(const vec *digits, int i)
{
    /* Reloading is free. Without this, compilers keep old loads alive by spilling the sums. */
    __asm__ volatile("" ::: "memory");
    return vec_broadcast((const struct digit_pair *)digits + i);
}

MONT_INLINE void spread(struct mont_windows *windows, const vec *a, bool doubled, struct size size)
{
    vec previous = _mm512_setzero_pd();
    MONT_UNROLL
    for (int k = 0; k < vectors(size); k++) {
        vec current = doubled ? _mm512_add_pd(a[k], a[k]) : a[k];
        vec *at = &windows->at[4 * k];
        if (k > 0) {
            at[-2] = vec_window(previous, current, 1);
            at[-1] = vec_window(previous, current, 2);
        }
        at[0] = vec_window(previous, current, 3);
        at[1] = current;
        previous = current;
    }
    vec *end = &windows->at[4 * vectors(size)];
    end[-2] = vec_window(previous, _mm512_setzero_pd(), 1);
    end[-1] = vec_window(previous, _mm512_setzero_pd(), 2);
    end[0] = vec_window(previous, _mm512_setzero_pd(), 3);
}

/* A product being summed. Once unrolled, all of this lives in registers. */
struct tally {
    struct columns sum[2 * MONT_MAX_VECTORS - 1];
    /* What the last finished vector of columns hands to the next. */
    vec high;
    vec carry;
};

MONT_INLINE void start_tally(struct tally *tally, struct size size)
{
    /* Compilers drop an addition of -0.0, but not one of +0.0. */
    MONT_UNROLL
    for (int k = 0; k < 2 * MONT_MAX_VECTORS - 1; k++)
        tally->sum[k] = columns_from(_mm512_set1_pd(-0.0), size.bits);
    tally->high = tally->carry = _mm512_setzero_pd();
}

/* Adds vectors first..last of a row. */
MONT_INLINE void add_row(struct tally *tally, int row, vec digit, const struct mont_windows *other,
                         int first, int last, struct size size)
{
    MONT_UNROLL
    for (int k = 0; k < 2 * MONT_MAX_VECTORS - 1; k++)
        if (k >= first && k <= last)
            columns_add_product(&tally->sum[k], digit, other->at[4 * k - row + 3], size.bits);
}

MONT_INLINE vec finish_digits(struct tally *tally, int k, struct size size)
{
    vec wide = columns_fold(tally->sum[k], &tally->high, size.bits);
    return digits_carry(wide, &tally->carry, size.bits);
}

/* Stores finished columns of T: the low half as normal digits, the high half as wide ones.
 * The vector in the middle belongs to both. */
MONT_INLINE void store_product(struct tally *tally, int k, struct mont_context *context,
                               struct size size)
{
    vec wide = columns_fold(tally->sum[k], &tally->high, size.bits);
    if (k < vectors(size))
        context->low[k] = digits_carry(wide, &tally->carry, size.bits);
    if (k >= vectors(size) - 1)
        context->product[k] = wide;
}

MONT_INLINE void multiply_row(int row, struct tally *tally, const vec *a,
                              struct mont_context *context, struct size size)
{
    add_row(tally, row, digit_of(a, MONT_GUARD + row), &context->operand, row / 4,
            last_vector_of_row(row, size), size);
    if (row % 4 == 3)
        store_product(tally, row / 4, context, size);
}

/* T = a * b. */
MONT_INLINE void multiply(const vec *a, const vec *b, struct mont_context *context,
                          struct size size)
{
    struct tally tally;
    start_tally(&tally, size);
    spread(&context->operand, b, false, size);
    MONT_EACH_ROW(size.digits, multiply_row, &tally, a, context, size);
    MONT_UNROLL
    for (int k = 0; k < MONT_MAX_VECTORS; k++)
        if (k < vectors(size))
            store_product(&tally, vectors(size) - 1 + k, context, size);
}

/* The other factor is 2a, and row i starts at column 2i: each cross product is computed once. */
MONT_INLINE void square_row(int row, struct tally *tally, const vec *a,
                            struct mont_context *context, struct size size)
{
    const int first = row / 2;
    vec digit = digit_of(a, MONT_GUARD + row);
    /* Drops the products left of the diagonal, and undoes the doubling on it. */
    vec weights = row % 2 ? vec_of(0, 0, 0.5, 1) : vec_of(0.5, 1, 1, 1);
    add_row(tally, row, _mm512_mul_pd(digit, weights), &context->operand, first, first, size);
    add_row(tally, row, digit, &context->operand, first + 1, last_vector_of_row(row, size), size);
    if (row % 2 == 1)
        store_product(tally, first, context, size);
}

/* T = a * a. */
MONT_INLINE void square(const vec *a, struct mont_context *context, struct size size)
{
    struct tally tally;
    start_tally(&tally, size);
    spread(&context->operand, a, true, size);
    MONT_EACH_ROW(size.digits, square_row, &tally, a, context, size);
}

MONT_INLINE void quotient_row(int row, struct tally *tally, struct mont_context *context,
                              struct size size)
{
    add_row(tally, row, digit_of(context->low, row), &context->inverse, row / 4, vectors(size) - 1,
            size);
    if (row % 4 == 3 || row == size.digits - 1)
        context->quotient[row / 4] = finish_digits(tally, row / 4, size);
}

/* Q = T * (-1/N) mod R. Nothing reads the two digits that the last vector has beyond Q. */
MONT_INLINE void find_quotient(struct mont_context *context, struct size size)
{
    struct tally tally;
    start_tally(&tally, size);
    MONT_EACH_ROW(size.digits, quotient_row, &tally, context, size);
}

MONT_INLINE void multiple_row(int row, struct tally *tally, struct mont_context *context,
                              struct size size)
{
    add_row(tally, row, digit_of(context->quotient, row), &context->modulus, vectors(size) - 1,
            last_vector_of_row(row, size), size);
}

/* r = (T + Q * N) / R, from column n - 2 up. The low half is a multiple of R, so rounding the two
 * guard columns gives its carry exactly. */
MONT_INLINE void add_multiple(vec *r, struct mont_context *context, struct size size)
{
    const int first = vectors(size) - 1;
    struct tally tally;
    start_tally(&tally, size);
    MONT_UNROLL
    for (int k = 0; k < MONT_MAX_VECTORS; k++)
        if (k < vectors(size))
            tally.sum[first + k].low = context->product[first + k];
    MONT_EACH_ROW(size.digits, multiple_row, &tally, context, size);

    vec lowest = finish_digits(&tally, first, size);
    /* Column n - 1 is zero but for what the skipped columns would have added. */
    CHECK_WITHIN(_mm512_mul_pd(lowest, vec_of(0, 1, 0, 0)), 0, MONT_DIGIT_SLACK);
    r[0] = _mm512_maskz_mov_pd(0xf0, lowest);
    MONT_UNROLL
    for (int k = 1; k < MONT_MAX_VECTORS; k++)
        if (k < vectors(size))
            r[k] = finish_digits(&tally, first + k, size);
}

#define DEFINE_SHAPE(modulus_bits, digit_count, digit_width)                                       \
    _Static_assert((MONT_GUARD + (digit_count)) % 4 == 0, "digits must fill whole vectors");       \
    _Static_assert((digit_count) * (digit_width) >= (modulus_bits) + 10, "R needs headroom");      \
    _Static_assert(3 * (digit_count) / 2 + 2 < MONT_DIGIT_SLACK, "a carry must fit the slack");    \
    _Static_assert(3 * (digit_count) / 2 + 2 < 1 << (53 - (digit_width)), "sums must be exact");   \
    static MONT_TARGET                                                                             \
        __attribute__((noinline)) void reduce_##modulus_bits(vec *r, struct mont_context *context) \
    {                                                                                              \
        const struct size size = {digit_count, digit_width};                                       \
        find_quotient(context, size);                                                              \
        add_multiple(r, context, size);                                                            \
    }                                                                                              \
    static MONT_TARGET void multiply_##modulus_bits(vec *r, const vec *a, const vec *b,            \
                                                    struct mont_context *context)                  \
    {                                                                                              \
        const struct size size = {digit_count, digit_width};                                       \
        multiply(a, b, context, size);                                                             \
        reduce_##modulus_bits(r, context);                                                         \
    }                                                                                              \
    static MONT_TARGET void square_##modulus_bits(vec *r, const vec *a,                            \
                                                  struct mont_context *context)                    \
    {                                                                                              \
        const struct size size = {digit_count, digit_width};                                       \
        square(a, context, size);                                                                  \
        reduce_##modulus_bits(r, context);                                                         \
    }                                                                                              \
    static MONT_TARGET void spread_##modulus_bits(struct mont_windows *windows, const vec *a)      \
    {                                                                                              \
        spread(windows, a, false, (struct size){digit_count, digit_width});                        \
    }                                                                                              \
    static const struct mont_shape shape_##modulus_bits = {                                        \
        .limbs = (modulus_bits) / 64,                                                              \
        .digit_bits = (digit_width),                                                               \
        .digits = (digit_count),                                                                   \
        .vectors = (MONT_GUARD + (digit_count)) / 4,                                               \
        .multiply = multiply_##modulus_bits,                                                       \
        .square = square_##modulus_bits,                                                           \
        .spread = spread_##modulus_bits,                                                           \
    }

DEFINE_SHAPE(1024, 22, 47);
DEFINE_SHAPE(1536, 34, 46);
DEFINE_SHAPE(2048, 46, 45);

const struct mont_shape *mont_shape_for(size_t limbs)
{
    static const struct mont_shape *const shapes[] = {&shape_1024, &shape_1536, &shape_2048};
    for (size_t i = 0; i < sizeof shapes / sizeof shapes[0]; i++)
        if (shapes[i]->limbs == limbs)
            return shapes[i];
    return NULL;
}
