/* The scalar work around an exponentiation: its constants, and limbs to digits and back.
 * All of it is constant-time. A modulus has shape->limbs limbs, is odd and has its top bit set. */
#ifndef SHIM_KERNELS_MONT_LIMBS_H
#define SHIM_KERNELS_MONT_LIMBS_H

#include "mont.h"

#include <stdint.h>

/* `count` bits (below 64) of x from bit `start`. Bits beyond x's `limbs` limbs read as zero. */
uint64_t mont_bits_at(const uint64_t *x, size_t limbs, size_t start, int count);

/* Sets number `half` (0 or 1) of r to a normal form of x mod R. */
void mont_from_limbs(vec *r, int half, const uint64_t *x, size_t limbs,
                     const struct mont_shape *shape);

/* r = number `half` of a, brought from (-modulus, modulus) into [0, modulus). */
void mont_to_limbs(uint64_t *r, const vec *a, int half, const uint64_t *modulus,
                   const struct mont_shape *shape);

/* r = -1/modulus mod 2^(64 * (limbs + 1)). r and temp have limbs + 1 limbs. */
void mont_negated_inverse(uint64_t *r, const uint64_t *modulus, size_t limbs, uint64_t *temp);

/* r = 2^power mod modulus, for a public power of at least 64 * limbs. temp has `limbs` limbs. */
void mont_power_of_two(uint64_t *r, size_t power, const uint64_t *modulus, size_t limbs,
                       uint64_t *temp);

#endif
