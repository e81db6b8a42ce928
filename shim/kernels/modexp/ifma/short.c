/*
 * Products of up to 2048 bits, unrolled, with their sums in registers.
 *
 *     T = a * b,    r = (T's upper digits + the sum of T[j] * row j + q N) / B.
 *
 * Two moduli take turns, pass by pass, so that the work of one hides the other's latency.
 *
 * The number of multiplies sets the speed: Zen 5 and Ice Lake start two a cycle, and Zen 4 one. A
 * square takes 33, 70, 202, 426 and 706 in the five shapes, 181 in pair.c, and about 3 K^2 / 8 in
 * long.c.
 */
#include "ifma.h"

enum { MAX_VECTORS = 6 };

/*
 * Every function takes its form as a constant. A row's lanes are scarce, so it is stored in up to
 * three pieces: whole vectors, half a vector that it shares with the next row, and its last digit,
 * which has 8 bits at most, in a vector with those of seven other rows.
 */
struct form {
    uint8_t digits, rows;
    uint8_t whole, half, last;
};

#define STRIDE(f) (VECTORS((f).digits) + 1)
#define PAIR_VECTORS(f) (2 * (f).whole + (f).half) /* of two rows */
#define AT_LAST(f) ((f).rows / 2 * PAIR_VECTORS(f))
#define AT_PRODUCT(f) (AT_ROWS(VECTORS((f).digits)) + AT_LAST(f) + VECTORS((f).rows))
#define BLOCK_VECTORS(f) (AT_PRODUCT(f) + 2 * VECTORS((f).digits) + 1)

IFMA_INLINE void store_row(lanes *rows, size_t j, const lanes *row, struct form f)
{
    lanes *pair = rows + j / 2 * PAIR_VECTORS(f);
    memcpy(pair + j % 2 * f.whole, row, f.whole * sizeof *row);
    if (f.half)
        memcpy((digit *)&pair[2L * f.whole] + 4 * (j % 2), &row[f.whole], sizeof *row / 2);
    if (f.last)
        ((digit *)&rows[AT_LAST(f)])[j] = ((const digit *)row)[f.digits - 1];
}

/* The lanes of column vector c in which a[j] meets a digit of b, from column j + shift on. */
IFMA_INLINE unsigned lanes_met(int c, int j, int shift, bool square, struct form f)
{
    const int first = 8 * c - j - shift; /* b's digit in lane 0 */
    const int lowest = square ? j + 1 : 0;
    if (j >= f.digits || first >= f.digits || first + 7 < lowest || lowest >= f.digits)
        return 0;
    return square && first < lowest ? ALL_LANES << (lowest - first) & ALL_LANES : ALL_LANES;
}

struct product {
    /* Unlike struct sums, `high` is in the column where it counts. */
    lanes low[2 * MAX_VECTORS], high[2 * MAX_VECTORS];
    lanes windows[2][MAX_VECTORS + 1]; /* b moved up by s digits, and by s + 1 */
};

IFMA_INLINE void load_windows(lanes *windows, const lanes *b, int s, struct form f)
{
    UNROLL
    for (int v = 0; v <= MAX_VECTORS; v++)
        if (8 * v - s < f.digits && 8 * v - s > -8) {
            windows[v] = window(b, 8 * v - s);
            VECTOR_OPAQUE(windows[v]);
        }
}

/* Rows s, s + 8, s + 16... use the same windows, so they come together. */
IFMA_INLINE void product_row(int step, struct product *p, const lanes *a, const lanes *b,
                             bool square, struct form f)
{
    const int s = step / MAX_VECTORS, block = step % MAX_VECTORS, j = 8 * block + s;
    if (block == 0) {
        __asm__ volatile("" ::: "memory"); /* else loads are hoisted, and the sums spilled */
        load_windows(p->windows[(s + 1) % 2], b, s + 1, f);
    }
    if (j >= f.digits)
        return;
    const lanes x = spread(a, j);
    UNROLL
    for (int v = 0; v <= MAX_VECTORS; v++) {
        const int c = block + v;
        const unsigned low = lanes_met(c, j, 0, square, f), high = lanes_met(c, j, 1, square, f);
        if (low)
            p->low[c] = add_low(p->low[c], low, x, p->windows[s % 2][v]);
        if (high)
            p->high[c] = add_high(p->high[c], high, x, p->windows[(s + 1) % 2][v]);
    }
}

/* Only digits that multiply rows are carried. Called in rising order, from *below = 0. */
IFMA_INLINE void store_columns(lanes *t, int c, lanes columns, lanes *below, struct form f)
{
    if (c < VECTORS(f.rows))
        t[c] = carry(columns, below);
    else
        t[c] = columns + (c == VECTORS(f.rows) ? slide(*below, ZEROS, 7) : ZEROS);
}

/* t = a * b. A square takes each cross product once. */
IFMA_INLINE void product(lanes *t, const lanes *a, const lanes *b, bool square, struct form f)
{
    struct product p;
    UNROLL
    for (int c = 0; c < 2 * MAX_VECTORS; c++)
        p.low[c] = p.high[c] = ZEROS;
    load_windows(p.windows[0], b, 0, f);
    EACH_ROW(8 * MAX_VECTORS, product_row, &p, a, b, square, f);

    lanes below = ZEROS, squares[2];
    UNROLL
    for (int c = 0; c < 2 * MAX_VECTORS; c++) {
        if (c >= VECTORS(2 * f.digits))
            break;
        lanes columns = p.low[c] + p.high[c] + p.high[c];
        if (square && c % 2 == 0)
            diagonal(squares, a[c / 2]);
        if (square)
            columns += columns + squares[c % 2];
        store_columns(t, c, columns, &below, f);
    }
}

struct fold {
    /* Even and odd rows have their own sums where there would be too few to fill the multiplier. */
    struct sums sums[2][MAX_VECTORS];
};

IFMA_INLINE void fold_pair(int pair, struct fold *fold, const lanes *t, const lanes *rows,
                           struct form f)
{
    const lanes x[2] = {spread(t, 2L * pair), spread(t, 2L * pair + 1)};
    rows += (long)pair * PAIR_VECTORS(f);
    UNROLL
    for (int odd = 0; odd < 2; odd++) {
        UNROLL
        for (int v = 0; v < MAX_VECTORS; v++)
            if (v < f.whole)
                add_product(&fold->sums[odd && f.whole < 4][v], x[odd], rows[odd * f.whole + v]);
    }
    if (f.half)
        add_product(&fold->sums[0][f.whole], blend(lanes_below(4), x[0], x[1]), rows[2L * f.whole]);
}

/* The column that the rows' last digits make, in its lane. */
IFMA_INLINE lanes last_column(const lanes *t, const lanes *last, struct form f)
{
    lanes sum = ZEROS;
    UNROLL
    for (int v = 0; v < MAX_VECTORS; v++)
        if (v < VECTORS(f.rows)) {
            CHECK_LANES(last[v][lane] < 256 && t[v][lane] < DIGIT_LIMIT);
            sum += t[v] * last[v];
        }
    sum += slide(sum, sum, 4);
    sum += slide(sum, sum, 2);
    sum += slide(sum, sum, 1);
    return sum & lanes_below((f.digits - 1) % 8 + 1) & ~lanes_below((f.digits - 1) % 8);
}

/* sums = T / B^rows mod N. */
IFMA_INLINE void fold_rows(struct sums *sums, const lanes *block, struct form f)
{
    const int vectors = VECTORS(f.digits);
    const lanes *t = block + AT_PRODUCT(f), *rows = block + AT_ROWS(vectors);
    struct fold fold;
    UNROLL
    for (int v = 0; v < MAX_VECTORS; v++)
        fold.sums[0][v] = fold.sums[1][v] = (struct sums){ZEROS, ZEROS};
    const lanes last = f.last ? last_column(t, rows + AT_LAST(f), f) : ZEROS;
    EACH_ROW(f.rows / 2, fold_pair, &fold, t, rows, f);
    UNROLL
    for (int v = 0; v < MAX_VECTORS; v++) {
        if (v >= vectors)
            break;
        struct sums even = fold.sums[0][v], odd = fold.sums[1][v];
        if (f.half && v == f.whole) {
            odd = (struct sums){slide(even.low, ZEROS, 4), slide(even.high, ZEROS, 4)};
            even = (struct sums){even.low & lanes_below(4), even.high & lanes_below(4)};
        }
        odd.low += window(t, f.rows + 8 * v) + (v == vectors - 1 ? last : ZEROS);
        sums[v] = (struct sums){even.low + odd.low, even.high + odd.high};
    }
}

/* T = T / B^rows mod N. */
IFMA_INLINE void fold_in_place(lanes *block, struct form f)
{
    lanes *t = block + AT_PRODUCT(f), high = ZEROS, below = ZEROS;
    struct sums sums[MAX_VECTORS];
    fold_rows(sums, block, f);
    UNROLL
    for (int c = 0; c < 2 * MAX_VECTORS; c++)
        if (c < VECTORS(f.rows) + VECTORS(f.digits))
            store_columns(t, c,
                          c < VECTORS(f.digits) ? join(sums[c % MAX_VECTORS], &high)
                                                : window(t, f.rows + 8 * c),
                          &below, f);
}

/* r = T / B^(rows + 1) mod N. */
IFMA_INLINE void fold(lanes *r, const lanes *block, struct form f)
{
    const int vectors = VECTORS(f.digits);
    struct sums sums[MAX_VECTORS + 1];
    fold_rows(sums, block, f);
    const lanes q = quotient(sums[0].low, block[AT_INVERSE]);
    UNROLL
    for (int v = 0; v < MAX_VECTORS; v++)
        if (v < vectors)
            add_product(&sums[v], q, block[AT_MODULUS + v]);
    sums[vectors].low = ZEROS;
    lanes below = ZEROS;
    UNROLL
    for (int v = 0; v < MAX_VECTORS; v++)
        if (v < vectors) {
            const lanes rest =
                sums[v].high + sums[v].high + (v ? ZEROS : carry_of_first(sums[0].low));
            r[v] = carry(rest + slide(sums[v].low, sums[v + 1].low, 1), &below);
        }
}

IFMA_INLINE void products(const struct modmul *m, const lanes *a, const lanes *b, bool square,
                          struct form f)
{
    wipe_note_frame(m->deepest);
    lanes *t = (lanes *)m->context + AT_PRODUCT(f);
#pragma GCC unroll 1
    for (size_t left = m->moduli; left > 0; left--) {
        product(t, a, b, square, f);
        t += BLOCK_VECTORS(f), a += STRIDE(f), b += STRIDE(f);
    }
}

IFMA_INLINE void folds(const struct modmul *m, lanes *r, struct form f)
{
    wipe_note_frame(m->deepest);
    lanes *block = m->context;
    if (2 * f.rows < f.digits) {
#pragma GCC unroll 1
        for (size_t i = 0; i < m->moduli; i++)
            fold_in_place(block + i * BLOCK_VECTORS(f), f);
    }
#pragma GCC unroll 1
    for (size_t left = m->moduli; left > 0; left--) {
        fold(r, block, f);
        block += BLOCK_VECTORS(f), r += STRIDE(f);
    }
}

#define DEFINE_SHAPE(bits, k, count, ...)                                                          \
    _Static_assert((k)*DIGIT_BITS >= (bits) + IFMA_HEADROOM_BITS, "R needs headroom");             \
    static const struct form form_##bits = {k, count, __VA_ARGS__};                                \
    static IFMA_TARGET                                                                             \
        __attribute__((noinline)) void ifma_fold_##bits(const struct modmul *m, lanes *r)          \
    {                                                                                              \
        folds(m, r, form_##bits);                                                                  \
    }                                                                                              \
    static IFMA_TARGET void ifma_multiply_##bits(const struct modmul *m, void *r, const void *a,   \
                                                 const void *b)                                    \
    {                                                                                              \
        products(m, a, b, false, form_##bits);                                                     \
        ifma_fold_##bits(m, r);                                                                    \
    }                                                                                              \
    static IFMA_TARGET void ifma_square_##bits(const struct modmul *m, void *r, const void *a)     \
    {                                                                                              \
        products(m, a, a, true, form_##bits);                                                      \
        ifma_fold_##bits(m, r);                                                                    \
    }                                                                                              \
    static size_t block_vectors_##bits(size_t vectors)                                             \
    {                                                                                              \
        (void)vectors;                                                                             \
        return BLOCK_VECTORS(form_##bits);                                                         \
    }                                                                                              \
    static IFMA_TARGET void store_row_##bits(lanes *rows, size_t j, const lanes *row,              \
                                             size_t vectors)                                       \
    {                                                                                              \
        (void)vectors;                                                                             \
        store_row(rows, j, row, form_##bits);                                                      \
    }                                                                                              \
    static const struct ifma_shape shape_##bits = {                                                \
        (bits) / 64,       k, count, block_vectors_##bits, store_row_##bits, ifma_multiply_##bits, \
        ifma_square_##bits}

DEFINE_SHAPE(320, 7, 6, .whole = 1);
DEFINE_SHAPE(512, 11, 10, .whole = 1, .half = 1);
DEFINE_SHAPE(1024, 21, 20, .whole = 2, .half = 1, .last = 1);
DEFINE_SHAPE(1536, 31, 30, .whole = 4);
/* All 40 rows of two moduli would crowd the L1 cache, so 20 serve twice. */
DEFINE_SHAPE(2048, 41, 20, .whole = 5, .last = 1);

IFMA_TARGET void ifma_load_row_1024(lanes *row, const lanes *rows, size_t j)
{
    const struct form f = form_1024;
    const lanes *pair = rows + j / 2 * PAIR_VECTORS(f);
    memcpy(row, pair + j % 2 * f.whole, f.whole * sizeof *row);
    row[f.whole] = (window(&pair[2L * f.whole], j % 2 ? 4 : 0) & lanes_below(4)) |
                   (spread(&rows[AT_LAST(f)], (long)j) & lanes_below(5) & ~lanes_below(4));
}

const struct ifma_shape *const ifma_short_shapes[] = {&shape_320,  &shape_512,  &shape_1024,
                                                      &shape_1536, &shape_2048, NULL};
