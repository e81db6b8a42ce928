/* Finding int_bn_mod_inverse, which libcrypto does not export. */
#ifndef SHIM_HOOKS_INVERSE_FIND_H
#define SHIM_HOOKS_INVERSE_FIND_H

#include "libcrypto/bignum.h"
#include "libcrypto/library.h"

typedef struct bignum_ctx BN_CTX;

/*
 * Like BN_mod_inverse, but where there is no inverse it sets *no_inverse and raises no error.
 * After link-time optimisation it may be only the part that follows the refusal of m = 0 or 1;
 * its callers then never pass those.
 */
typedef BIGNUM *hidden_inverse(BIGNUM *in, const BIGNUM *a, const BIGNUM *m, BN_CTX *ctx,
                               int *no_inverse);

/* NULL unless exactly one function fits, and is seen to get these arguments. It is not called. */
hidden_inverse *inverse_find(const struct libcrypto *lib);

enum inverse_verdict { INVERSE_RIGHT, INVERSE_WRONG, INVERSE_OUT_OF_MEMORY };

/* Checks known answers, which allocate, and so must wait until the program itself uses a BN_CTX. */
enum inverse_verdict inverse_confirm(hidden_inverse *inverse, BN_CTX *ctx);

#endif
