/* OpenSSL 3's private BIGNUM. No hook touches one before bignum_layout_matches has passed. */
#ifndef SHIM_LIBCRYPTO_BIGNUM_H
#define SHIM_LIBCRYPTO_BIGNUM_H

#include <stdint.h>

#include "libcrypto/object.h"

typedef struct bignum_st {
    uint64_t *d; /* limbs, least significant first; NULL while dmax is 0 */
    int top;     /* limbs in use */
    int dmax;    /* limbs allocated */
    int neg;
    int flags;
} BIGNUM;

#define BN_FLG_MALLOCED 0x01
#define BN_FLG_STATIC_DATA 0x02
#define BN_FLG_CONSTTIME 0x04
#define BN_FLG_SECURE 0x08

/* Whether the library's own accessors agree with the struct above. Allocates nothing. */
int bignum_layout_matches(const struct object *library);

#endif
