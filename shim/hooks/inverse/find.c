#include "hooks/inverse/find.h"

#include <string.h>

#include "compiler.h"
#include "libcrypto/code.h"
#include "libcrypto/trial.h"

enum { LONGEST_WRAPPER = 640 };

static BIGNUM one_limb(uint64_t *limb)
{
    return (BIGNUM){.d = limb, .top = *limb != 0, .dmax = 1, .flags = BN_FLG_STATIC_DATA};
}

/*
 * Link-time optimisation may move the first checks into the callers, and drop, split or reorder
 * the arguments of what remains. A short wrapper has no room for a part of the algorithm, and has
 * done none if the result and the BN_CTX are untouched. Zeros are an empty BN_CTX.
 */
static int receives_arguments(const struct libcrypto *lib, const char *wrapper, void *candidate)
{
    uint64_t three = 3, seven = 7;
    BIGNUM a = one_limb(&three), m = one_limb(&seven);
    struct {
        BIGNUM r;
        uint64_t ctx[16];
    } unused = {0}, zeros = {0};
    struct trial trial = {
        .caller = wrapper, .given = {&unused.r, &a, &m, unused.ctx}, .callee = candidate};
    if (object_symbol(&lib->object, wrapper)->st_size > LONGEST_WRAPPER || trial_run(lib, &trial))
        return 0;
    const uintptr_t flag = (uintptr_t)trial.received[4];
    return memcmp(trial.received, trial.given, 4 * sizeof(void *)) == 0 && flag > trial.stack_low &&
           flag < trial.stack_high && memcmp(&unused, &zeros, sizeof zeros) == 0;
}

/* Apart from a few exports, the wrapper and blinding have one callee in common. */
hidden_inverse *inverse_find(const struct libcrypto *lib)
{
    static const char *const callers[] = {"BN_mod_inverse", "BN_BLINDING_create_param"};
    static const char *const others[] = {
        "ERR_new",    "ERR_set_debug", "ERR_set_error", "BN_abs_is_word",
        "BN_is_zero", "CRYPTO_zalloc", "CRYPTO_free",   "CRYPTO_secure_clear_free"};
    void *found = code_common_callee(&lib->object, callers, SHIM_COUNT_OF(callers), others,
                                     SHIM_COUNT_OF(others));
    return found && receives_arguments(lib, callers[0], found) ? found : NULL;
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
        int no_inverse = 0;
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
