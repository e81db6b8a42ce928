/* Bernstein and Yang's divsteps, run for a proven number of steps. See docs/algorithms.md. */
#ifndef SHIM_KERNELS_INVERSE_DIVSTEPS_H
#define SHIM_KERNELS_INVERSE_DIVSTEPS_H

#include "batch.h"
#include "inverse.h"

/* The most stack that an inverse or a GCD takes, with a margin. */
enum { DIVSTEPS_STACK_BYTES = 1536 };

static inline const struct inverse_kernel *divsteps_for(const struct inverse_kernel *kernel,
                                                        size_t n)
{
    return n >= kernel->shortest ? kernel : &inverse_scalar;
}

/* How many divsteps are run on operands of n limbs: the proven bound, in whole batches. */
static inline size_t divsteps_count(size_t n)
{
    size_t bits = 64 * n + 1;
    size_t proven = (9437 * bits + 1 + 4095) / 4096;
    return (proven + BATCH_STEPS - 1) / BATCH_STEPS * BATCH_STEPS;
}

#endif
