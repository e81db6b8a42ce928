/* The remainder by one word, which trial division asks for. docs/algorithms.md gives the bounds. */
#ifndef SHIM_KERNELS_MODEXP_REMAINDER_H
#define SHIM_KERNELS_MODEXP_REMAINDER_H

#include <stddef.h>
#include <stdint.h>

enum { REMAINDER_MAX_DIVISOR = INT32_MAX };

/* x[n] mod d, for n >= 1 and 1 <= d <= REMAINDER_MAX_DIVISOR. The limbs and the result are secret;
 * n and d are public. */
uint64_t remainder_by(const uint64_t *x, size_t n, uint32_t d);

#endif
