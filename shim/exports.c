/*
 * The functions of libcrypto that the shim exports. They serve the registry's primary library.
 * A call may be the first that we hear of a library, so each looks for one if there is none.
 */
#include "discover.h"
#include "hooks/addsub/addsub.h"
#include "hooks/blinding/blinding.h"
#include "libcrypto/registry.h"

static SHIM_NOINLINE int route(BIGNUM *r, const BIGNUM *a, const BIGNUM *b, enum bn_call call)
{
    if (!addsub_has_primary())
        discover(NULL);
    return addsub_route(r, a, b, call);
}

#define ADDSUB_EXPORT(name, call)                                                                  \
    SHIM_EXPORT bn_fn name;                                                                        \
    __attribute__((aligned(64))) int name(BIGNUM *r, const BIGNUM *a, const BIGNUM *b)             \
    {                                                                                              \
        const struct bn_stock *stock = addsub_direct;                                              \
        if (SHIM_UNLIKELY(!stock))                                                                 \
            return route(r, a, b, call);                                                           \
        return bn_serve(call, r, a, b, stock);                                                     \
    }
ADDSUB_EXPORT(BN_add, CALL_ADD)
ADDSUB_EXPORT(BN_sub, CALL_SUB)
ADDSUB_EXPORT(BN_uadd, CALL_UADD)
ADDSUB_EXPORT(BN_usub, CALL_USUB)

static const struct libcrypto *primary(void)
{
    if (!registry_primary())
        discover(NULL);
    return registry_primary();
}

SHIM_EXPORT int RSA_blinding_on(RSA *rsa, void *ctx);
int RSA_blinding_on(RSA *rsa, void *ctx)
{
    const struct libcrypto *lib = primary();
    return lib ? blinding_turn_on(lib, rsa, ctx) : 0;
}

SHIM_EXPORT void RSA_blinding_off(RSA *rsa);
void RSA_blinding_off(RSA *rsa)
{
    const struct libcrypto *lib = primary();
    if (lib)
        blinding_turn_off(lib, rsa);
}
