/*
 * Sums and differences of BN_FLG_CONSTTIME numbers, whose lengths are secret too.
 *
 * libcrypto pads an ECDSA or DSA nonce as k + n + n, and the first carry sets the second call's
 * length. So these run over the limbs that are allocated, as BN_copy and BN_num_bits do for such
 * numbers, and mask those past `top`. Only `dmax` steers a branch or an address. Limbs of r past
 * its new length may be cleared. r may be a or b.
 */
#ifndef SHIM_HOOKS_ADDSUB_SECRET_H
#define SHIM_HOOKS_ADDSUB_SECRET_H

#include "libcrypto/bignum.h"

/* Sets r's limbs and length to |a| + |b|. r has room for a limb more than either has. */
void secret_add(BIGNUM *r, const BIGNUM *a, const BIGNUM *b);

/* The same for |a| - |b|, or |b| - |a| if `swap` is 1. r has room for either. */
void secret_sub(BIGNUM *r, const BIGNUM *a, const BIGNUM *b, int swap);

/* The sign of |a| - |b|: -1, 0 or 1. Neither is longer than `limit` limbs, which is public. */
int secret_compare(const BIGNUM *a, const BIGNUM *b, int limit);

#endif
