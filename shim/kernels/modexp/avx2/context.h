/* What the kernel `avx2` keeps beside ../fma/context.h. */
#ifndef SHIM_KERNELS_MODEXP_AVX2_CONTEXT_H
#define SHIM_KERNELS_MODEXP_AVX2_CONTEXT_H

#include "operations.h"

#include "../fma/columns.h"

/* The loops take a constant form f, whose lengths are 0 if they serve any shape. */
#define FORM_FIELD(m, f, field) ((f).field ? (f).field : fma_form_of(m)->field)

/* A loop over i, which is unrolled if the form is a whole shape's. */
#define EACH(f, first, end, step, work)                                                            \
    if ((f).k) {                                                                                   \
        UNROLL for (int i = (first); i < (end); i += (step))(work);                                \
    } else {                                                                                       \
        ROLLED for (int i = (first); i < (end); i += (step))(work);                                \
    }

/* It follows the powers. */
struct avx2_context {
    struct columns starts[FMA_MAX_VECTORS]; /* of the fold's sums */
    unsigned callers_mxcsr;
};

static inline struct avx2_context *avx2_context_of(const struct modmul *m)
{
    return (struct avx2_context *)((char *)m->context + m->context_bytes) - 1;
}

/* The same sum, with a `low` of at most B/2. */
FMA_INLINE struct columns tidied(struct columns sum)
{
    const vec high = vec_add_rounded(sum.high, sum.low);
    return (struct columns){high, sum.low + (sum.high - high)};
}

#endif
