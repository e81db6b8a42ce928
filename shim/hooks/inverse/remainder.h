/* With SHIM_INVERSE: the trial division of searches for primes. See docs/algorithms.md. */
#ifndef SHIM_HOOKS_INVERSE_REMAINDER_H
#define SHIM_HOOKS_INVERSE_REMAINDER_H

#include "libcrypto/bignum.h"

/* BN_mod_word: |a| mod divisor, or all ones for a divisor of zero. */
uint64_t remainder_serve(const BIGNUM *a, uint64_t divisor);

#endif
