/* Montgomery multiplication of two independent numbers in one stream of AVX-512 instructions.
 *
 * A number is n signed digits in base B = 2^digit_bits, and R = B^n. It is *normal* when every
 * digit is at most B/2 + MONT_DIGIT_SLACK in magnitude. Everything but the shape is secret. */
#ifndef SHIM_KERNELS_MONT_H
#define SHIM_KERNELS_MONT_H

#include "mont_vector.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    /* Two zero digits precede digit 0: the reduction's guard columns end up there. */
    MONT_GUARD = 2,
    MONT_MAX_DIGITS = 46,
    MONT_MAX_VECTORS = (MONT_GUARD + MONT_MAX_DIGITS) / 4,
    MONT_DIGIT_SLACK = 128,
};

/* Every run of four digits that overlaps a number: at[d + 3] starts at digit d. An aligned load
 * from here replaces a lane shift in the inner loops. */
struct mont_windows {
    vec at[MONT_MAX_DIGITS + 3];
};

struct mont_context {
    struct mont_windows modulus; /* N */
    struct mont_windows inverse; /* -1/N mod R */
    /* Temporaries of one multiplication. */
    struct mont_windows operand;
    vec product[2 * MONT_MAX_VECTORS - 1];
    vec low[MONT_MAX_VECTORS];
    vec quotient[MONT_MAX_VECTORS];
};

struct mont_shape {
    size_t limbs;
    int digit_bits;
    int digits;  /* n */
    int vectors; /* (MONT_GUARD + n) / 4: the length of r, a and b below */

    /* r = a * b / R mod N, for normal a and b with |a|, |b| < 2^(64 * limbs).
     * r is normal, |r| < 0.51 N, and r may alias a or b. */
    void (*multiply)(vec *r, const vec *a, const vec *b, struct mont_context *context);
    void (*square)(vec *r, const vec *a, struct mont_context *context);
    void (*spread)(struct mont_windows *windows, const vec *a);
};

/* NULL if there is no kernel for moduli of that length. */
const struct mont_shape *mont_shape_for(size_t limbs);

#endif
