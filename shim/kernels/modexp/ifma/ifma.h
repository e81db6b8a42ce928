/*
 * Montgomery multiplication on AVX-512 IFMA, by folding. docs/algorithms.md derives it.
 *
 * A residue is K digits in base B = 2^51, each below DIGIT_LIMIT, and zeros up to a whole vector
 * and for one more. It stands for its value / R mod N, where R = B^K, and is below 32 N. The
 * context ends in a vector of zeros, so that one lies before every residue.
 */
#ifndef SHIM_KERNELS_MODEXP_IFMA_H
#define SHIM_KERNELS_MODEXP_IFMA_H

#include "../modmul.h"
#include "operations.h"

#define VECTORS(digits) (((digits) + 7) / 8)
/* R is at least this many bits longer than any modulus of its shape. */
enum { IFMA_HEADROOM_BITS = 12 };

/* What belongs to one modulus N, as offsets in vectors. Two moduli have one block each. */
#define AT_INVERSE 0 /* -1 / N mod B, in lane 0 */
#define AT_MODULUS 1
#define AT_ROWS(vectors) (2 + (vectors)) /* the rows, and after them room for a product */

/* The products for one range of lengths. */
struct ifma_shape {
    size_t limbs;  /* the longest modulus */
    size_t digits; /* K; or 0, for the fewest that will do */
    size_t rows;   /* row j is B^(j - rows) mod N, below N */
    size_t (*block_vectors)(size_t vectors);
    void (*store_row)(lanes *rows, size_t j, const lanes *row, size_t vectors);
    void (*multiply)(const struct modmul *m, void *r, const void *a, const void *b);
    void (*square)(const struct modmul *m, void *r, const void *a);
};

/* Unrolled, shortest first; NULL ends the list. */
extern const struct ifma_shape *const ifma_short_shapes[];
/* Loops, for any length. */
extern const struct ifma_shape ifma_long_shape;

/* The arithmetic in which each modulus has its own vectors. */
void ifma_apart(struct modmul *m, size_t limbs, size_t moduli);
/* Turns that into the one in which two share them, for the lengths that have one. */
void ifma_weave_if_fitting(struct modmul *m);
/* Undoes the store_row of the 1024-bit shape. */
void ifma_load_row_1024(lanes *row, const lanes *rows, size_t j);

extern const struct modexp_product ifma_lone_product;

/* The vectors of one modulus's digits, and the distance to the next one's, when they are apart. */
static inline size_t ifma_vectors(const struct modmul *m)
{
    return m->size;
}

static inline size_t ifma_stride(const struct modmul *m)
{
    return m->size + 1;
}

static inline size_t ifma_digits(const struct modmul *m)
{
    const struct ifma_shape *shape = m->shape;
    return shape->digits ? shape->digits
                         : (64 * m->limbs + IFMA_HEADROOM_BITS + DIGIT_BITS - 1) / DIGIT_BITS;
}

#endif
