/*
 * An inverse as link-time optimisation leaves it: the first checks are in its two callers, and the
 * rest is called with ARGUMENTS. Says whether inverse_find accepts it.
 */
#include <stdio.h>
#include <stdlib.h>

#include "hooks/inverse/find.h"
#include "self_object.h"

#ifndef ARGUMENTS
#define ARGUMENTS in, a, m, ctx, &none
#endif

static int entries;

__attribute__((noinline, used)) static BIGNUM *rest(BIGNUM *in, const BIGNUM *a, const BIGNUM *m,
                                                    BN_CTX *ctx, int *none)
{
    entries++;
    *none = !getenv("PATH") && !ctx;
    return a == m ? NULL : in;
}

/* Both callers have this in common too, once BN_CTX_free and BN_free are inlined. */
__attribute__((noinline)) void CRYPTO_free(void *block)
{
    __asm__ volatile("" : : "r"(block));
}

#define CALLER(name, error)                                                                        \
    BIGNUM *name(BIGNUM *in, const BIGNUM *a, const BIGNUM *m, BN_CTX *ctx)                        \
    {                                                                                              \
        int none = m->top == 0;                                                                    \
        BIGNUM *r = none ? NULL : rest(ARGUMENTS);                                                 \
        if (none)                                                                                  \
            puts(error);                                                                           \
        CRYPTO_free(NULL);                                                                         \
        return r;                                                                                  \
    }
CALLER(BN_mod_inverse, "no inverse")
CALLER(BN_BLINDING_create_param, "try again")

int main(void)
{
    struct libcrypto *self = self_as_library();
    hidden_inverse *found = inverse_find(self);
    const int entered_by_guess = entries;

    BIGNUM r, a, m = {.top = 1};
    const int restored = BN_mod_inverse(&r, &a, &m, (BN_CTX *)self) && entries == 1;
    printf("found=%d guessed=%d restored=%d\n", found == rest, entered_by_guess, restored);
    return 0;
}
