/* Bernstein and Yang's divsteps, run for a proven number of steps. See docs/inverse.md. */
#ifndef SHIM_KERNELS_INVERSE_DIVSTEPS_H
#define SHIM_KERNELS_INVERSE_DIVSTEPS_H

#include "inverse.h"
#include "inverse_batch.h"

struct divsteps {
    size_t (*scale_limbs)(size_t n);
    size_t (*scratch_limbs)(size_t n);
    /*
     * For odd f[n + 1] < 2^(64n + 1) and g[n] <= f, sets gcd[n + 1] = gcd(f, g). Only n is public.
     *
     * Unless `cofactor` is NULL, also finds c with c g = gcd R (mod f) and |c| <= R + 2^18 f, where
     * R = 2^(64k) and k = scale_limbs(n). Sets cofactor[k + n + 1] = |c|, and returns all ones if c
     * is negative and 0 if it is positive.
     */
    uint64_t (*run)(uint64_t *gcd, uint64_t *cofactor, const uint64_t *f, const uint64_t *g,
                    size_t n, uint64_t *scratch);
};

extern const struct divsteps divsteps_scalar, divsteps_avx2;

/* Below this length, converting to and from vector digits costs more than it saves. */
enum { DIVSTEPS_AVX2_MIN_LIMBS = 4 };

static inline const struct divsteps *divsteps_for(enum inverse_kernel kernel, size_t n)
{
    return kernel == INVERSE_AVX2 && n >= DIVSTEPS_AVX2_MIN_LIMBS ? &divsteps_avx2
                                                                  : &divsteps_scalar;
}

/* How many divsteps are run on operands of n limbs: the proven bound, in whole batches. */
static inline size_t divsteps_count(size_t n)
{
    size_t bits = 64 * n + 1;
    size_t proven = (9437 * bits + 1 + 4095) / 4096;
    return (proven + BATCH_STEPS - 1) / BATCH_STEPS * BATCH_STEPS;
}

#endif
