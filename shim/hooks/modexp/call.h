/* One call of an exponentiation: whether a kernel takes it, and its way there and back. */
#ifndef SHIM_HOOKS_MODEXP_CALL_H
#define SHIM_HOOKS_MODEXP_CALL_H

#include "kernels/modexp/modexp.h"
#include "libcrypto/numbers.h"

struct modexp_server {
    const struct modexp_kernel *kernel;
    bool forced; /* it runs wherever it can, faster or not */
    unsigned features;
    struct numbers numbers;
};

struct modexp_operands {
    BIGNUM *result;
    const BIGNUM *base, *exponent, *modulus;
    const void *mont_ctx; /* or NULL */
};

enum { MODEXP_DECLINED = -1 };

bool modexp_wanted(const struct modexp_server *server, enum modexp_job job, size_t limbs);

/*
 * `call` has an element for each of the job's terms. Returns what libcrypto would, or
 * MODEXP_DECLINED with nothing done. Counts either, so a declined call counts at each entry point
 * that it passes.
 */
int modexp_serve(const struct modexp_server *server, enum modexp_job job,
                 const struct modexp_operands *call);

#endif
