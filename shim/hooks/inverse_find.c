#include "hooks/inverse_find.h"

#include "compiler.h"
#include "libcrypto/code.h"

enum { MAX_CALLEES = 32 };

static BIGNUM one_limb(uint64_t *limb)
{
    return (BIGNUM){.d = limb, .top = *limb != 0, .dmax = 1, .flags = BN_FLG_STATIC_DATA};
}

static int is_among(const void *function, void *const *functions, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (functions[i] == function)
            return 1;
    return 0;
}

/* The real function turns these moduli down before it looks at its BN_CTX. */
static int refuses_trivial_moduli(hidden_inverse *candidate)
{
    for (uint64_t modulus = 0; modulus <= 1; modulus++) {
        uint64_t three = 3;
        BIGNUM a = one_limb(&three), m = one_limb(&modulus);
        int no_inverse = 0;
        if (candidate(NULL, &a, &m, NULL, &no_inverse) != NULL || no_inverse != 1)
            return 0;
    }
    return 1;
}

/* Apart from the calls that raise an error, the wrapper and blinding have one callee in common. */
hidden_inverse *inverse_find(const struct libcrypto *lib)
{
    void *const raising[] = {libcrypto_function(lib, "ERR_new"),
                             libcrypto_function(lib, "ERR_set_debug"),
                             libcrypto_function(lib, "ERR_set_error")};
    void *by_wrapper[MAX_CALLEES], *by_blinding[MAX_CALLEES];
    size_t wrapper_count = code_callees(&lib->object, libcrypto_function(lib, "BN_mod_inverse"),
                                        by_wrapper, MAX_CALLEES);
    size_t blinding_count =
        code_callees(&lib->object, libcrypto_function(lib, "BN_BLINDING_create_param"), by_blinding,
                     MAX_CALLEES);
    if (wrapper_count > MAX_CALLEES || blinding_count > MAX_CALLEES)
        return NULL;

    hidden_inverse *found = NULL;
    for (size_t i = 0; i < wrapper_count; i++)
        if (is_among(by_wrapper[i], by_blinding, blinding_count) &&
            !is_among(by_wrapper[i], raising, SHIM_COUNT_OF(raising))) {
            if (found)
                return NULL;
            found = by_wrapper[i];
        }
    return found && refuses_trivial_moduli(found) ? found : NULL;
}

enum inverse_verdict inverse_confirm(hidden_inverse *inverse, BN_CTX *ctx)
{
    static const struct {
        uint64_t a, m, inverse; /* 0 for none */
    } known[] = {{3, 7, 5}, {7, 10, 3}, {6, 9, 0}};

    for (size_t i = 0; i < SHIM_COUNT_OF(known); i++) {
        uint64_t a_limb = known[i].a, m_limb = known[i].m, r_limbs[4] = {0};
        BIGNUM a = one_limb(&a_limb), m = one_limb(&m_limb), r = one_limb(r_limbs);
        r.dmax = SHIM_COUNT_OF(r_limbs); /* libcrypto may reduce in place */
        int no_inverse = -1;
        BIGNUM *returned = inverse(&r, &a, &m, ctx, &no_inverse);
        if (!returned && no_inverse == 0)
            return INVERSE_OUT_OF_MEMORY;
        int exists = known[i].inverse != 0;
        if (returned != (exists ? &r : NULL) || no_inverse != !exists || r.top != exists ||
            r_limbs[0] != known[i].inverse)
            return INVERSE_WRONG;
    }
    return INVERSE_RIGHT;
}
