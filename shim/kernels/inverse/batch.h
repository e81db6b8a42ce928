/*
 * A batch of divsteps on single words, which yields the matrix to apply to the long numbers. It
 * comes in pieces so that a caller can put independent work between the steps:
 *
 *     batch_begin; BATCH_PACKS times { batch_pack; PACKED_STEPS times batch_step; batch_unpack }
 */
#ifndef SHIM_KERNELS_INVERSE_BATCH_H
#define SHIM_KERNELS_INVERSE_BATCH_H

#include <stdint.h>

/* Unless told to, clang does not inline assembly into a function built for another target. */
#define BATCH_INLINE static inline __attribute__((always_inline))

enum {
    PACKED_STEPS = 20, /* as many as leave room for three fields in a word */
    BATCH_PACKS = 3,
    BATCH_STEPS = BATCH_PACKS * PACKED_STEPS,
    FIRST_FIELD = PACKED_STEPS,
    SECOND_FIELD = 2 * PACKED_STEPS + 2,
    INITIAL_ZETA = -1,
};

/* After s steps, 2^s (f', g') = (u f + v g, q f + r g), and |u| + |v|, |q| + |r| <= 2^s. */
struct matrix {
    int64_t u, v, q, r;
};

struct batch {
    int64_t zeta;  /* -(delta + 1/2), so its sign bit says that delta > 0 */
    uint64_t f, g; /* the low bits, which decide the steps still to come */
    /*
     * A step is linear, so a word that packs a value (20 bits, signed) with its matrix row (22 bits
     * each) steps all three at once. The sum of the two words can't overflow: that would take
     * |v| = |r| = 2^20, hence u = q = 0, but the matrix is invertible.
     */
    uint64_t packed_f, packed_g;
    struct matrix matrix;
};

/* f and g need only be right in their low BATCH_STEPS bits. zeta carries over from the last batch.
 */
BATCH_INLINE void batch_begin(struct batch *batch, uint64_t f, uint64_t g)
{
    batch->f = f;
    batch->g = g;
    batch->matrix = (struct matrix){1, 0, 0, 1};
}

BATCH_INLINE void batch_step(struct batch *batch)
{
    uint64_t sum, other, may_swap;
    __asm__("lea (%[g], %[f]), %[sum]\n\t"
            "mov %[g], %[other]\n\t"
            "sub %[f], %[other]\n\t"
            "mov %[zeta], %[may_swap]\n\t"
            "shr $63, %[may_swap]\n\t"
            "cmovnz %[other], %[sum]\n\t" /* g - f if delta > 0, else g + f */
            "dec %[zeta]\n\t"
            "mov $-3, %[other]\n\t"
            "sub %[zeta], %[other]\n\t" /* zeta for 1 - delta */
            "test %[g], %[may_swap]\n\t"
            "cmovnz %[g], %[f]\n\t"
            "cmovnz %[other], %[zeta]\n\t"
            "test $1, %b[g]\n\t"
            "cmovnz %[sum], %[g]\n\t"
            "sar $1, %[g]"
            : [zeta] "+r"(batch->zeta), [f] "+r"(batch->packed_f), [g] "+r"(batch->packed_g),
              [sum] "=&r"(sum), [other] "=&r"(other), [may_swap] "=&r"(may_swap)
            :
            : "cc");
}

BATCH_INLINE uint64_t pack_row(uint64_t value, unsigned unit_field)
{
    int64_t low = (int64_t)(value << (64 - PACKED_STEPS)) >> (64 - PACKED_STEPS);
    return (uint64_t)low + ((uint64_t)1 << (unit_field + PACKED_STEPS));
}

BATCH_INLINE void unpack_row(int64_t *first, int64_t *second, uint64_t word)
{
    /* Half a unit in each field cancels what the signed fields below it have borrowed. */
    word += ((uint64_t)1 << (FIRST_FIELD - 1)) + ((uint64_t)1 << (SECOND_FIELD - 1));
    *second = (int64_t)word >> SECOND_FIELD;
    *first = (int64_t)((word >> FIRST_FIELD) & ((1 << (SECOND_FIELD - FIRST_FIELD)) - 1)) -
             (1 << (SECOND_FIELD - FIRST_FIELD - 1));
}

BATCH_INLINE void batch_pack(struct batch *batch)
{
    batch->packed_f = pack_row(batch->f, FIRST_FIELD);
    batch->packed_g = pack_row(batch->g, SECOND_FIELD);
}

BATCH_INLINE void batch_unpack(struct batch *batch)
{
    struct matrix t;
    unpack_row(&t.u, &t.v, batch->packed_f);
    unpack_row(&t.q, &t.r, batch->packed_g);

    uint64_t f = batch->f;
    batch->f = (t.u * f + t.v * batch->g) >> PACKED_STEPS;
    batch->g = (t.q * f + t.r * batch->g) >> PACKED_STEPS;
    struct matrix m = batch->matrix;
    batch->matrix = (struct matrix){t.u * m.u + t.v * m.q, t.u * m.v + t.v * m.r,
                                    t.q * m.u + t.r * m.q, t.q * m.v + t.r * m.r};
}

/* The whole batch, with nothing in between. */
BATCH_INLINE struct matrix batch_run(int64_t *zeta, uint64_t f, uint64_t g)
{
    struct batch batch = {.zeta = *zeta};
    batch_begin(&batch, f, g);
    for (int pack = 0; pack < BATCH_PACKS; pack++) {
        batch_pack(&batch);
#pragma GCC unroll 20
        for (int i = 0; i < PACKED_STEPS; i++)
            batch_step(&batch);
        batch_unpack(&batch);
    }
    *zeta = batch.zeta;
    return batch.matrix;
}

#endif
