/* Constant-time square roots modulo a public prime. docs/algorithms.md derives them.
 * Numbers are little-endian arrays of ROOT_LIMBS limbs.
 */
#ifndef PROBES_SQUARE_ROOT_H
#define PROBES_SQUARE_ROOT_H

#include <stdbool.h>
#include <stdint.h>

enum { ROOT_LIMBS = 4, ROOT_BITS = 64 * ROOT_LIMBS };

/* All of it is public. p - 1 = q 2^twos with q odd, and R = 2^ROOT_BITS. */
struct root_field {
    uint64_t p[ROOT_LIMBS], negated_inverse;
    uint64_t one[ROOT_LIMBS], r_squared[ROOT_LIMBS]; /* R and R^2 mod p */
    uint64_t exponent[ROOT_LIMBS];                   /* (q - 1) / 2 */
    int twos;
    uint64_t unity[ROOT_BITS][ROOT_LIMBS]; /* g^(2^i) R, for a g of order 2^twos */
};

/* Sets up for an odd prime p. Its time depends on p, which is public. Returns false if it notices
 * that p is no odd prime; under one that it misses, roots may go unfound, but none is wrong. */
bool root_field_init_var(struct root_field *field, const uint64_t *p);

/* For a secret x < p: r = the even root of x, and returns 1; or r = 0 and returns 0 if x is no
 * square. Zero is its own root. r may be x. Branches and addresses depend on p alone. */
uint64_t square_root(uint64_t *r, const uint64_t *x, const struct root_field *field);

#endif
