/*
 * Two moduli of up to 1024 bits, woven into the even and the odd lanes: the halves of RSA-2048.
 *
 * Digits, rows and bounds are those of short.c, which also does the set-up and the ways in and
 * out. Four digits to a vector leave fewer lanes idle than eight. With no other modulus to hide
 * latency, the work is ordered so that what the next stage needs first finishes first.
 *
 * Digits of 52 bits would save multiplies, but lose more to exact carries.
 */
#include "../zmm/look_up.h"
#include "ifma.h"

enum {
    DIGITS = 21,
    ROWS = DIGITS - 1,
    WHOLE = ROWS / 4,   /* vectors in a row, less its last digit, and in T's lower part */
    WIDTH = WHOLE + 1,  /* vectors in a number */
    PART = WIDTH / 2,   /* vectors of one modulus, when they are apart */
    STRIDE = WIDTH + 2, /* as when apart: both parts and their zeros */
    LEAD = 4            /* rows by which a fold's first vector ends early, for its quotient */
};

struct woven {
    lanes inverse, modulus[WIDTH];
    lanes rows[ROWS][WHOLE], last[WHOLE]; /* digit j of `last` is the last of row j */
    lanes lower[WHOLE];                   /* the digits of T that multiply rows */
    lanes masks[MAX_WINDOW];
};

struct product {
    lanes low[WHOLE + WIDTH], high[WHOLE + WIDTH];
    lanes upper[WIDTH]; /* the columns of T that do not multiply rows */
    lanes carries;
};

/* As carry(), in woven lanes. */
IFMA_INLINE lanes carry_woven(lanes columns, lanes *below)
{
    CHECK_LANES(columns[lane] < UINT64_C(3) << 62);
    const lanes carries = columns >> DIGIT_BITS;
    const lanes digits = (columns & DIGIT_MASK) + slide(*below, carries, 6);
    *below = carries;
    return digits;
}

/* Takes vector c of T's columns. Called in rising order. */
IFMA_INLINE void put_columns(struct woven *w, struct product *p, int c, lanes columns)
{
    if (c < WHOLE)
        w->lower[c] = carry_woven(columns, &p->carries);
    else if (c < WHOLE + WIDTH)
        p->upper[c - WHOLE] = columns + (c == WHOLE ? slide(p->carries, ZEROS, 6) : ZEROS);
}

/* Adds b[j] * a. windows[c] holds the digits of a that meet b[j] in vector c. */
IFMA_INLINE void multiply_row(int j, struct woven *w, struct product *p, lanes *windows,
                              const lanes *a, const lanes *b)
{
    lanes x = spread_two(b, j);
    VECTOR_OPAQUE(x);
    UNROLL
    for (int c = 0; c < WHOLE + WIDTH; c++)
        if (4 * c - j > -4 && 4 * c - j < DIGITS)
            p->low[c] = add_low(p->low[c], ALL_LANES, x, windows[c]);
    UNROLL
    for (int c = 0; c < WHOLE + WIDTH; c++)
        if (4 * c - j - 1 > -4 && 4 * c - j - 1 < DIGITS) {
            windows[c] = window(a, 2L * (4 * c - j - 1));
            VECTOR_OPAQUE(windows[c]);
            p->high[c] = add_high(p->high[c], ALL_LANES, x, windows[c]);
        }
    /* Vector c is complete after row 4 c + 3, and its sums have arrived two rows later. */
    UNROLL
    for (int c = 0; c < WHOLE + WIDTH; c++)
        if (j == (4 * c + 5 < DIGITS ? 4 * c + 5 : DIGITS - 1))
            put_columns(w, p, c, p->low[c] + p->high[c] + p->high[c]);
}

/* In the lanes of group g, digit i = 4 g to 4 g + 3 gathers columns 2 i and 2 i + 1. */
struct square {
    lanes windows[4 + 4 * WIDTH]; /* windows[4 + i] holds digits i to i + 3 */
    struct sums even[WIDTH], odd[WIDTH];
};

/* Adds a[i - k - 1] a[i + k + 1] to the even columns and a[i - k] a[i + k + 1] to the odd. */
IFMA_INLINE void cross_products(int k, struct square *s, int g)
{
    const int down = 4 * g - k, up = 4 * g + k + 1;
    UNROLL
    for (int even = 0; even < 2; even++)
        if (down - even > -4 && up < DIGITS && up - (down - even) < DIGITS)
            add_product(even ? &s->even[g] : &s->odd[g], s->windows[4 + down - even],
                        s->windows[4 + up]);
}

IFMA_INLINE void end_group(struct woven *w, struct product *p, const struct square *s, int g)
{
    const lanes x = s->windows[4 + 4 * g];
    const lanes high = slide(g ? s->odd[g - 1].high : ZEROS, s->odd[g].high, 6);
    lanes even = s->even[g].low + high + high;
    lanes odd = s->odd[g].low + s->even[g].high + s->even[g].high;
    even = add_low(even + even, ALL_LANES, x, x);
    if (g == WHOLE) { /* the last digit's square is column 40 alone */
        put_columns(w, p, 2 * g, even);
        return;
    }
    odd = add_high(odd, ALL_LANES, x, x);
    odd += odd;
    put_columns(w, p, 2 * g, pick(even, odd, (lanes){0, 1, 8, 9, 2, 3, 10, 11}));
    put_columns(w, p, 2 * g + 1, pick(even, odd, (lanes){4, 5, 12, 13, 6, 7, 14, 15}));
}

IFMA_INLINE void square_group(int g, struct woven *w, struct product *p, struct square *s,
                              const lanes *a)
{
    /* The windows that no earlier group has needed. */
    UNROLL
    for (int i = 8 * g - 3; i < 8 * g + 5; i++)
        if (i < DIGITS) {
            const int v = (i + 4) / 4 - 1;
            s->windows[4 + i] =
                slide(v < 0 ? ZEROS : a[v], v < WHOLE ? a[v + 1] : ZEROS, 2 * (i - 4 * v));
            VECTOR_OPAQUE(s->windows[4 + i]);
        }
    s->even[g] = s->odd[g] = (struct sums){ZEROS, ZEROS};
    EACH_ROW(DIGITS / 2, cross_products, s, g);
    if (g > 0)
        end_group(w, p, s, g - 1);
}

struct fold {
    struct sums sums[WIDTH];
    lanes x[ROWS], q;
};

/* The column that the rows' last digits make, in the first two lanes. */
IFMA_INLINE lanes last_column(const struct woven *w)
{
    lanes sum = ZEROS;
    UNROLL
    for (int v = 0; v < WHOLE; v++) {
        CHECK_LANES(w->last[v][lane] < 256);
        sum += w->lower[v] * w->last[v];
    }
    sum += slide(sum, sum, 4);
    return (sum + slide(sum, sum, 2)) & lanes_below(2);
}

/* The first vector's rows before step j. It gains LEAD rows on the others. */
IFMA_INLINE int rows_ahead(int j)
{
    const int ahead = j + j * LEAD / (ROWS - LEAD);
    return ahead < ROWS ? ahead : ROWS;
}

IFMA_INLINE void fold_row(int j, struct fold *f, const struct woven *w, const struct product *p)
{
    UNROLL
    for (int i = rows_ahead(j); i < rows_ahead(j + 1); i++) {
        f->x[i] = spread_two(w->lower, i);
        VECTOR_OPAQUE(f->x[i]);
        add_product(&f->sums[0], f->x[i], w->rows[i][0]);
    }
    if (j == ROWS - LEAD - 1) {
        f->q = first_two(raw_low(ZEROS, ALL_LANES, f->sums[0].low, w->inverse) & DIGIT_MASK);
        VECTOR_OPAQUE(f->q);
    }
    UNROLL
    for (int v = 1; v < WHOLE; v++)
        add_product(&f->sums[v], f->x[j], w->rows[j][v]);
    if (j == 6) { /* by now, all of T has arrived */
        UNROLL
        for (int v = 0; v < WIDTH; v++)
            f->sums[v].low += p->upper[v];
        f->sums[WHOLE].low += last_column(w);
    }
}

/* r = T / B^DIGITS mod N. */
IFMA_INLINE void fold(lanes *r, const struct woven *w, const struct product *p)
{
    struct fold f;
    UNROLL
    for (int v = 0; v < WIDTH; v++)
        f.sums[v] = (struct sums){ZEROS, ZEROS};
    __asm__ volatile("" ::: "memory"); /* else digits are spread by shuffles, and not by loads */
    EACH_ROW(ROWS, fold_row, &f, w, p);
    UNROLL
    for (int v = 0; v < WIDTH; v++)
        add_product(&f.sums[v], f.q, w->modulus[v]);
    CHECK_LANES(lane > 1 || (f.sums[0].low[lane] & DIGIT_MASK) == 0);
    lanes below = ZEROS;
    UNROLL
    for (int v = 0; v < WIDTH; v++) {
        const lanes low = f.sums[v].low, high = f.sums[v].high;
        const lanes rest = high + high + (v ? ZEROS : low >> DIGIT_BITS & lanes_below(2));
        r[v] = carry_woven(rest + slide(low, v < WHOLE ? f.sums[v + 1].low : ZEROS, 2), &below);
    }
}

static IFMA_TARGET void ifma_multiply_pair(const struct modmul *m, void *r, const void *first,
                                           const void *b)
{
    const lanes *a = first;
    wipe_note_frame(m->deepest);
    struct woven *w = m->context;
    struct product p;
    lanes windows[WHOLE + WIDTH];
    p.carries = ZEROS;
    UNROLL
    for (int c = 0; c < WHOLE + WIDTH; c++) {
        p.low[c] = p.high[c] = ZEROS;
        windows[c] = c < WIDTH ? a[c] : ZEROS;
    }
    EACH_ROW(DIGITS, multiply_row, w, &p, windows, a, b);
    fold(r, w, &p);
}

IFMA_INLINE void square(struct woven *w, lanes *r, const lanes *a)
{
    struct product p;
    struct square s;
    p.carries = ZEROS;
    EACH_ROW(WIDTH, square_group, w, &p, &s, a);
    end_group(w, &p, &s, WHOLE);
    fold(r, w, &p);
}

static IFMA_TARGET void ifma_square_pair(const struct modmul *m, void *r, const void *a)
{
    wipe_note_frame(m->deepest);
    square(m->context, r, a);
}

/* The power stays in registers, and the look-up runs while a square waits for its last carries. */
static IFMA_TARGET void ifma_step_pair(const struct modmul *m, void *number, void *found,
                                       const void *entries, const uint64_t *wanted)
{
    lanes *power = number, *factor = found;
    const lanes *table = entries;
    _Static_assert(WIDTH == MAX_WINDOW + 1, "one vector comes first, and one with each square");
    wipe_note_frame(m->deepest);
    struct woven *w = m->context;
    lanes x[WIDTH];
    UNROLL
    for (int v = 0; v < WIDTH; v++)
        x[v] = power[v];
    index_masks(w->masks, both_indices(wanted));
    factor[WHOLE] = one_of_table(table + WHOLE, STRIDE, w->masks, MAX_WINDOW);
#pragma GCC unroll 1
    for (int v = 0; v < MAX_WINDOW; v++) {
        factor[v] = one_of_table(table + v, STRIDE, w->masks, MAX_WINDOW);
        square(w, x, x);
    }
    UNROLL
    for (int v = 0; v < WIDTH; v++)
        power[v] = x[v];
    ifma_multiply_pair(m, power, factor, power);
}

/* r = x and y, digit by digit. They may overlap r. */
static IFMA_TARGET void weave(const struct modmul *m, lanes *r, const lanes *x, const lanes *y)
{
    wipe_note_frame(m->deepest);
    lanes woven[WIDTH];
    UNROLL
    for (int v = 0; v < WIDTH; v++)
        woven[v] = pick(x[v / 2], y[v / 2], (lanes){0, 8, 1, 9, 2, 10, 3, 11} + (v % 2 ? 4 : 0));
    memcpy(r, woven, sizeof woven);
}

static IFMA_TARGET void unweave(const struct modmul *m, lanes *x)
{
    wipe_note_frame(m->deepest);
    const lanes even = {0, 2, 4, 6, 8, 10, 12, 14};
    lanes parts[2][PART + 1];
    UNROLL
    for (int v = 0; v < PART; v++) {
        parts[0][v] = pick(x[2 * v], x[2 * v + 1], even);
        parts[1][v] = pick(x[2 * v], x[2 * v + 1], even + 1);
    }
    parts[0][PART] = parts[1][PART] = ZEROS;
    memcpy(x, parts, sizeof parts);
}

/* The arithmetic with the moduli apart. Its context follows ours, and its numbers are as big. */
static struct modmul apart(const struct modmul *m)
{
    struct modmul parts;
    ifma_apart(&parts, m->limbs, 2);
    parts.context = (struct woven *)m->context + 1;
    parts.deepest = m->deepest;
    return parts;
}

static void prepare(const struct modmul *m, const struct modexp_term *terms, void *number)
{
    lanes *spare = number;
    struct woven *w = m->context;
    const struct modmul parts = apart(m);
    const lanes *first = parts.context;
    const lanes *second = first + ((const struct ifma_shape *)parts.shape)->block_vectors(PART);
    parts.prepare(&parts, terms, spare);
    ((digit *)&w->inverse)[0] = *(const digit *)&first[AT_INVERSE];
    ((digit *)&w->inverse)[1] = *(const digit *)&second[AT_INVERSE];
    weave(m, w->modulus, first + AT_MODULUS, second + AT_MODULUS);
    for (size_t j = 0; j < ROWS; j++) {
        ifma_load_row_1024(spare, first + AT_ROWS(PART), j);
        ifma_load_row_1024(spare + PART, second + AT_ROWS(PART), j);
        weave(m, spare, spare, spare + PART);
        memcpy(w->rows[j], spare, sizeof w->rows[j]);
        memcpy((digit *)w->last + 2 * j, spare + WHOLE, 2 * sizeof(digit));
    }
}

static void enter(const struct modmul *m, void *r, const uint64_t *const *x)
{
    const struct modmul parts = apart(m);
    memset(r, 0, m->number_bytes);
    parts.enter(&parts, r, x);
    weave(m, r, r, (lanes *)r + ifma_stride(&parts));
}

static void leave(const struct modmul *m, const struct modexp_term *terms, void *a,
                  const uint64_t *const *x, void *spare)
{
    const struct modmul parts = apart(m);
    memset(spare, 0, m->number_bytes);
    unweave(m, a);
    parts.leave(&parts, terms, a, x, spare);
}

static IFMA_TARGET void look_up(const struct modmul *m, void *r, const void *table, unsigned window,
                                const uint64_t *wanted)
{
    wipe_note_frame(m->deepest);
    look_up_lanes(r, table, WIDTH, STRIDE, window, both_indices(wanted));
}

void ifma_weave_if_fitting(struct modmul *m)
{
    if (m->moduli != 2 || ((const struct ifma_shape *)m->shape)->digits != DIGITS)
        return;
    m->context_bytes += sizeof(struct woven);
    m->prepare = prepare;
    m->enter = enter;
    m->multiply = ifma_multiply_pair;
    m->square = ifma_square_pair;
    m->look_up = look_up;
    m->step = ifma_step_pair;
    m->leave = leave;
}
