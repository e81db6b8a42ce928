/* The scalar work around an exponentiation: limbs to digits and back.
 * All of it is constant-time. A modulus has shape->limbs limbs, is odd and has its top bit set. */
#ifndef SHIM_KERNELS_MODMUL_LIMBS_H
#define SHIM_KERNELS_MODMUL_LIMBS_H

#include "modmul.h"

#include <stdint.h>

/* `count` bits (below 64) of x from bit `start`. Bits beyond x's `limbs` limbs read as zero. */
uint64_t modmul_bits_at(const uint64_t *x, size_t limbs, size_t start, int count);

/* Sets number `half` (0 or 1) of r to a normal form of x, which has at most shape->limbs limbs. */
void modmul_from_limbs(vec *r, int half, const uint64_t *x, size_t limbs,
                       const struct modmul_shape *shape);

/* r = number `half` of a, brought from (-modulus, modulus) into [0, modulus). */
void modmul_to_limbs(uint64_t *r, const vec *a, int half, const uint64_t *modulus,
                     const struct modmul_shape *shape);

#endif
