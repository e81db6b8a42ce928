/* Modular multiplication of two independent numbers in one stream of AVX-512 instructions.
 *
 * A number is signed digits in base B = 2^47. It is *normal* when every digit is below
 * B/2 + MODMUL_DIGIT_SLACK in magnitude. The modulus N has k digits. An operand has k + 1, padded
 * with zeros to whole vectors, and stands for its residue: it is seldom below N. Everything but
 * the shape is secret. docs/modexp.md derives the method and its bounds. */
#ifndef SHIM_KERNELS_MODMUL_H
#define SHIM_KERNELS_MODMUL_H

#include "modmul_vector.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    MODMUL_DIGIT_BITS = 47,
    MODMUL_DIGIT_SLACK = 65, /* more than the carry from a double's 53 bits */
    MODMUL_MAX_DIGITS = 45,  /* of an operand */
    MODMUL_MAX_VECTORS = (MODMUL_MAX_DIGITS + 3) / 4,
};

/* The vectors that hold this many digits. */
#define MODMUL_VECTORS(digits) (((digits) + 3) / 4)
/* The longest modulus's powers would fill the L1 cache. So its products are folded in two stages,
 * the first of them this many digits up, and half as many powers serve. */
#define MODMUL_STAGE(k) ((k) > 40 ? 24 : 0)
/* The rows of `powers`, for a modulus of k digits. */
#define MODMUL_POWERS(k) (MODMUL_STAGE(k) ? MODMUL_STAGE(k) + 1 : (k) + 2)

struct modmul_context {
    /* Every run of four digits that overlaps one factor: windows[d + 3] starts at digit d. An
     * aligned load from here replaces a lane shift in the inner loops. */
    vec windows[MODMUL_MAX_DIGITS + 3];
    vec product[2 * MODMUL_MAX_VECTORS];
    /* Row j, of MODMUL_VECTORS(k) vectors, is normal, congruent to B^(k + j), and below 0.6 N. */
    const vec *powers;
    vec modulus[MODMUL_MAX_VECTORS];
    vec reciprocal; /* of N's two leading digits, in every lane */
};

struct modmul_shape {
    size_t limbs;
    int digits;  /* k */
    int vectors; /* the length of r, a and b below */

    /* r = a * b (mod N) for normal a and b. r is normal, |r| < 11 B N, and r may alias a or b. */
    void (*multiply)(vec *r, const vec *a, const vec *b, struct modmul_context *context);
    void (*square)(vec *r, const vec *a, struct modmul_context *context);
};

/* NULL if there is no kernel for moduli of that length. */
const struct modmul_shape *modmul_shape_for(size_t limbs);

/* The vectors that modmul_prepare needs for its `powers`. */
size_t modmul_powers_vectors(const struct modmul_shape *shape);

/* Completes a context whose modulus is set. That has exactly 64 * shape->limbs bits. */
void modmul_prepare(struct modmul_context *context, vec *powers, const struct modmul_shape *shape);

/* Brings a normal x with |x| < 11 B N to the congruent number with |x| < 0.51 N. */
void modmul_reduce_fully(vec *x, const struct modmul_context *context,
                         const struct modmul_shape *shape);

#endif
