/*
 * Modular multiplication in AVX-512's floating point. docs/modexp.md derives it and its bounds.
 *
 * A number is signed digits in base B. It is *normal* when no digit exceeds B/2 by more than a
 * carry. The modulus N has k digits. An operand has k + 1, padded with zeros to whole vectors, and
 * stands for its residue: it is below 15 B N. Two moduli share their vectors: p0 q0 p1 q1...
 */
#ifndef SHIM_KERNELS_MODEXP_FMA_H
#define SHIM_KERNELS_MODEXP_FMA_H

#include "../modmul.h"
#include "operations.h"

enum { FMA_MAX_DIGITS = 68 /* of an operand */, FMA_MAX_VECTORS = 12 };

/* It fits a register, or clang would not see its constants until too late. */
struct fma_form {
    uint8_t moduli;
    uint8_t limbs; /* N has exactly 64 bits for each */
    uint8_t bits;  /* B = 2^bits */
    uint8_t k;
    /*
     * The longest moduli's powers would fill the L1 cache. So their products are folded in two
     * stages, the first of them this many digits up, and half as many powers serve. Else 0.
     */
    uint8_t stage;
};

#define FMA_WIDTH(f) (8 / (f).moduli) /* digits in a vector */
#define FMA_VECTORS(f, digits) (((digits) + FMA_WIDTH(f) - 1) / FMA_WIDTH(f))
#define FMA_ROWS(k, stage) (2 * (stage) > (k) ? (stage) + 1 : (k) + 2 - (stage))
#define FMA_POWERS(f) FMA_ROWS((f).k, (f).stage)

struct fma_context {
    /* Every vector's run of digits that overlaps one factor, in order of its first digit. An
     * aligned load from here replaces a lane shift in the inner loops. */
    vec windows[FMA_MAX_DIGITS + 7];
    vec product[2 * FMA_MAX_VECTORS];
    vec modulus[FMA_MAX_VECTORS];
    vec reciprocal;           /* of N's two leading digits, in every lane */
    uint64_t limbs[2][3][64]; /* for each modulus: N, the result, and scratch */
    /* Row j, of FMA_VECTORS(k) vectors, is normal, congruent to B^(k + j), and below 0.6 N. */
    vec powers[];
};

struct fma_shape {
    struct fma_form form;
    void (*multiply)(const struct modmul *m, lanes *r, const lanes *a, const lanes *b);
    void (*square)(const struct modmul *m, lanes *r, const lanes *a);
};

/* The shortest shape for such moduli, or NULL. */
const struct fma_shape *fma_shape_for(size_t limbs, size_t moduli);

/* Completes a context whose modulus is set. */
void fma_prepare(struct fma_context *context, const struct fma_form *form);

/* Brings an operand to the congruent number with |x| < 0.51 N. */
void fma_reduce_fully(vec *x, const struct fma_context *context, const struct fma_form *form);

#endif
