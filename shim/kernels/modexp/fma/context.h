/*
 * What the kernels on doubles keep for their moduli.
 *
 * The headers here are written once for any width. A kernel includes its own operations.h first,
 * which gives LANES, `lanes`, `vec` and their operations, and FMA_MAX_LIMBS, _DIGITS and _VECTORS
 * for its longest operand.
 */
#ifndef SHIM_KERNELS_MODEXP_FMA_CONTEXT_H
#define SHIM_KERNELS_MODEXP_FMA_CONTEXT_H

#include "form.h"

#define FMA_WIDTH(f) (LANES / (f).moduli) /* digits in a vector */
#define FMA_VECTORS(f, digits) (((digits) + FMA_WIDTH(f) - 1) / FMA_WIDTH(f))

struct fma_context {
    /* Every vector's run of digits that overlaps one factor, in order of its first digit. An
     * aligned load from here replaces a lane shift in the inner loops. */
    vec windows[FMA_MAX_DIGITS + LANES - 1];
    vec product[2 * FMA_MAX_VECTORS];
    vec modulus[FMA_MAX_VECTORS];
    vec reciprocal;                          /* of N's two leading digits, in every lane */
    uint64_t limbs[2][3][FMA_MAX_LIMBS + 1]; /* for each modulus: N, the result, and scratch */
    /* Row j, of FMA_VECTORS(k) vectors, is normal, congruent to B^(k + j), and below 0.7 N. */
    vec powers[];
};

#endif
