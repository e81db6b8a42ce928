/*
 * Products of any length, in loops, with their sums in memory.
 *
 * The product and the folds are all one step: eight digits times eight rows of vectors. The fold
 * takes eight digits at a time off the bottom, so eight rows serve, and they stay in the cache.
 * Ice Lake multiplies faster than it loads, so two sets of digits share each pass over the rows.
 */
#include "ifma.h"

enum { ROWS = 8 };

/* After the rows: b at each of eight offsets, the product's sums, and its columns. */
#define AT_WINDOWS(vectors) (AT_ROWS(vectors) + ROWS * (vectors))
#define AT_SUMS(vectors) (AT_WINDOWS(vectors) + ROWS * ((vectors) + 1))
#define SUMS(vectors) (2 * (vectors) + 2)
#define AT_COLUMNS(vectors) (AT_SUMS(vectors) + 2 * SUMS(vectors))
#define BLOCK_VECTORS(vectors) (AT_COLUMNS(vectors) + SUMS(vectors) + 1)

static size_t block_vectors(size_t vectors)
{
    return BLOCK_VECTORS(vectors);
}

static IFMA_TARGET void store_row(lanes *rows, size_t j, const lanes *row, size_t vectors)
{
    for (size_t v = 0; v < vectors; v++)
        rows[ROWS * v + j] = row[v];
}

IFMA_INLINE void spread_all(lanes x[ROWS], const lanes *digits)
{
    UNROLL
    for (int s = 0; s < ROWS; s++)
        x[s] = spread(digits, s);
}

/* gcc would load it again for each use. */
IFMA_INLINE lanes load_once(const lanes *from)
{
    lanes loaded = *from;
    VECTOR_OPAQUE(loaded);
    return loaded;
}

/* *sums += the sum of x[s] * rows[s]. */
IFMA_INLINE void add_tile(struct sums *sums, const lanes x[ROWS], const lanes *rows)
{
    struct sums chains[2] = {*sums, {ZEROS, ZEROS}};
    UNROLL
    for (int s = 0; s < ROWS; s++)
        add_product(&chains[s % 2], x[s], load_once(rows + s));
    *sums = (struct sums){chains[0].low + chains[1].low, chains[0].high + chains[1].high};
}

/* The same for the two tiles on a square's diagonal, of which only the part above it counts. */
IFMA_INLINE void add_diagonal_tile(struct sums *sums, const lanes x[ROWS], const lanes *rows,
                                   int second)
{
    struct sums sum = *sums;
    UNROLL
    for (int s = 0; s < ROWS; s++) {
        const unsigned mask = (0xfffeu << 2 * s) >> 8 * second & ALL_LANES;
        if (mask) {
            const lanes row = load_once(rows + s);
            sum = (struct sums){add_low(sum.low, mask, x[s], row),
                                add_high(sum.high, mask, x[s], row)};
        }
    }
    *sums = sum;
}

/* Adds x times `count` tiles from sums[0] on. */
IFMA_INLINE void add_band(struct sums *sums, const lanes x[ROWS], const lanes *rows, size_t count)
{
    for (size_t v = 0; v < count; v++)
        add_tile(&sums[v], x, rows + ROWS * v);
}

/* That, and y times the same tiles from sums[1] on. */
IFMA_INLINE void add_two_bands(struct sums *sums, const lanes x[ROWS], const lanes y[ROWS],
                               const lanes *rows, size_t count)
{
    struct sums lower = sums[0];
    for (size_t v = 0; v < count; v++, rows += ROWS) {
        struct sums upper = sums[v + 1];
        UNROLL
        for (int s = 0; s < ROWS; s++) {
            const lanes row = load_once(rows + s);
            add_product(&lower, x[s], row);
            add_product(&upper, y[s], row);
        }
        sums[v] = lower;
        lower = upper;
    }
    sums[count] = lower;
}

/* Spreads a's vector i, and for a square adds its two tiles on the diagonal. */
IFMA_INLINE void start_band(lanes x[ROWS], struct sums *sums, const lanes *a, const lanes *windows,
                            size_t i, bool square)
{
    spread_all(x, a + i);
    if (square) {
        add_diagonal_tile(&sums[2 * i], x, windows + ROWS * i, 0);
        add_diagonal_tile(&sums[2 * i + 1], x, windows + ROWS * (i + 1), 1);
    }
}

/* Leaves a * b in the block's columns, moved up by `offset` digits. */
IFMA_INLINE void product(lanes *block, const lanes *a, const lanes *b, bool square, size_t vectors,
                         size_t offset)
{
    lanes *windows = block + AT_WINDOWS(vectors);
    struct sums *sums = (struct sums *)(block + AT_SUMS(vectors));
    for (size_t v = 0; v <= vectors; v++) {
        const lanes low = b[(long)v - 1], high = b[v];
        UNROLL
        for (int s = 0; s < ROWS; s++)
            windows[ROWS * v + s] = slide(low, high, 8 - s);
    }

    lanes *columns = block + AT_COLUMNS(vectors), below = ZEROS;
    columns[0] = columns[2 * vectors] = ZEROS;
    unaligned_lanes *moved = (unaligned_lanes *)((digit *)columns + offset);
    for (size_t i = 0; i < vectors; i += 2) {
        lanes x[ROWS], y[ROWS];
        start_band(x, sums, a, windows, i, square);
        if (i + 1 == vectors) {
            add_band(&sums[i], x, windows, square ? 0 : vectors + 1);
            break;
        }
        start_band(y, sums, a, windows, i + 1, square);
        if (square)
            add_tile(&sums[2 * i + 2], x, windows + ROWS * (i + 2));
        const size_t v = square ? i + 3 : 0;
        add_two_bands(&sums[i + v], x, y, windows + ROWS * v, vectors + 1 - v);
    }
    for (size_t v = 0; v < vectors; v++) {
        lanes squares[2] = {ZEROS, ZEROS};
        if (square)
            diagonal(squares, a[v]);
        UNROLL
        for (size_t i = 0; i < 2; i++) {
            const lanes joined = join(sums[2 * v + i], &below);
            moved[2 * v + i] = (square ? joined + joined : joined) + squares[i];
            sums[2 * v + i] = (struct sums){ZEROS, ZEROS};
        }
    }
}

/* Turns a vector of columns and their finished sums into digits, and clears the sums. */
IFMA_INLINE void settle(lanes *columns, struct sums *sums, lanes *high, lanes *carries)
{
    *columns = carry(*columns + join(*sums, high), carries);
    *sums = (struct sums){ZEROS, ZEROS};
    __asm__ volatile("" ::: "memory"); /* else digits are spread by shuffles, and not by loads */
}

/* r = the block's columns / B^(8 stages + 1) mod N. Leaves its sums at zero. */
static IFMA_TARGET __attribute__((noinline)) void ifma_fold_long(const struct modmul *m, lanes *r,
                                                                 lanes *block, size_t stages)
{
    wipe_note_frame(m->deepest);
    const size_t vectors = ifma_vectors(m);
    const lanes *rows = block + AT_ROWS(vectors);
    struct sums *sums = (struct sums *)(block + AT_SUMS(vectors));
    lanes *columns = block + AT_COLUMNS(vectors), high = ZEROS, carries = ZEROS;
    columns[0] = carry(columns[0], &carries);
    for (size_t i = 1; i <= stages; i += 2) {
        lanes x[ROWS], y[ROWS];
        spread_all(x, &columns[i - 1]);
        /* The next stage's digits come first, so that they are ready when it starts. */
        add_tile(&sums[i], x, rows);
        settle(&columns[i], &sums[i], &high, &carries);
        add_band(&sums[i + 1], x, rows + ROWS, i == stages ? vectors - 1 : 1);
        if (i == stages)
            break;
        spread_all(y, &columns[i]);
        add_band(&sums[i + 1], y, rows, 2);
        settle(&columns[i + 1], &sums[i + 1], &high, &carries);
        add_two_bands(&sums[i + 2], x, y, rows + 2L * ROWS, vectors - 2);
    }

    sums += stages;
    columns += stages;
    const lanes q = quotient(columns[0], block[AT_INVERSE]);
    struct sums step = {columns[0], ZEROS};
    add_product(&step, q, block[AT_MODULUS]);
    lanes extra = carry_of_first(step.low), owed = slide(carries, ZEROS, 7), below = ZEROS;
    for (size_t v = 1; v <= vectors; v++) {
        struct sums next = {columns[v] + join(sums[v], &high) + owed, ZEROS};
        sums[v] = (struct sums){ZEROS, ZEROS};
        add_product(&next, q, block[AT_MODULUS + v]);
        r[v - 1] = carry(step.high + step.high + extra + slide(step.low, next.low, 1), &below);
        step = next;
        extra = owed = ZEROS;
    }
}

/* The K - 1 digits to fold become whole stages when the product is moved up. */
IFMA_INLINE void each_modulus(const struct modmul *m, lanes *r, const lanes *a, const lanes *b,
                              bool square)
{
    wipe_note_frame(m->deepest);
    const size_t vectors = ifma_vectors(m), folded = ifma_digits(m) - 1, stages = VECTORS(folded);
    for (size_t i = 0; i < m->moduli; i++)
        product((lanes *)m->context + i * BLOCK_VECTORS(vectors), a + i * ifma_stride(m),
                b + i * ifma_stride(m), square, vectors, ROWS * stages - folded);
    for (size_t i = 0; i < m->moduli; i++)
        ifma_fold_long(m, r + i * ifma_stride(m), (lanes *)m->context + i * BLOCK_VECTORS(vectors),
                       stages);
}

static IFMA_TARGET void ifma_multiply_long(const struct modmul *m, void *r, const void *a,
                                           const void *b)
{
    each_modulus(m, r, a, b, false);
}

static IFMA_TARGET void ifma_square_long(const struct modmul *m, void *r, const void *a)
{
    each_modulus(m, r, a, a, true);
}

const struct ifma_shape ifma_long_shape = {
    MODEXP_MAX_LIMBS, 0, ROWS, block_vectors, store_row, ifma_multiply_long, ifma_square_long};
