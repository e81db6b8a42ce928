#include "hooks/inverse/find.h"

#include <setjmp.h>

#include "compiler.h"
#include "libcrypto/code.h"
#include "libcrypto/redirect.h"

enum { LONGEST_WRAPPER = 640 };

static BIGNUM one_limb(uint64_t *limb)
{
    return (BIGNUM){.d = limb, .top = *limb != 0, .dmax = 1, .flags = BN_FLG_STATIC_DATA};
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

/* One call of BN_mod_inverse, made while the library is being attached. */
static struct {
    BIGNUM r, a, m;
    uint64_t ctx[16]; /* never used: the call ends where the work would start */
    const void *frame;
    jmp_buf end;
    int passed_on;
} trial;

static BIGNUM *note_arguments(BIGNUM *in, const BIGNUM *a, const BIGNUM *m, BN_CTX *ctx,
                              int *no_inverse)
{
    const uintptr_t flag = (uintptr_t)no_inverse;
    const int in_wrappers_frame =
        flag > (uintptr_t)__builtin_frame_address(0) && flag < (uintptr_t)trial.frame;
    trial.passed_on = in == &trial.r && a == &trial.a && m == &trial.m &&
                      ctx == (BN_CTX *)trial.ctx && in_wrappers_frame;
    longjmp(trial.end, 1);
}

static void call_wrapper(const struct libcrypto *lib)
{
    static uint64_t three = 3, seven = 7;
    BIGNUM *(*wrapper)(BIGNUM *, const BIGNUM *, const BIGNUM *, BN_CTX *) =
        libcrypto_function(lib, "BN_mod_inverse");
    trial.a = one_limb(&three);
    trial.m = one_limb(&seven);
    trial.frame = __builtin_frame_address(0);
    if (!setjmp(trial.end))
        wrapper(&trial.r, &trial.a, &trial.m, (BN_CTX *)trial.ctx);
}

/*
 * Link-time optimisation may move the first checks into the callers, and drop, split or reorder
 * the arguments of what remains. Calling that would be a guess, so we watch the wrapper call it.
 * A short wrapper has no room for a part of the algorithm, which would use the BN_CTX.
 */
static int receives_arguments(const struct libcrypto *lib, hidden_inverse *candidate)
{
    const struct redirect watch = {.target = candidate, .replacement = note_arguments};
    trial.passed_on = 0;
    return code_length(&lib->object, libcrypto_function(lib, "BN_mod_inverse")) <=
               LONGEST_WRAPPER &&
           !redirect_during(lib, &watch, call_wrapper) && trial.passed_on;
}

/* Apart from a few exports, the wrapper and blinding have one callee in common. */
static hidden_inverse *common_callee(const struct libcrypto *lib)
{
    static const char *const others[] = {"ERR_new", "ERR_set_debug", "ERR_set_error",
                                         "BN_abs_is_word", "BN_is_zero"};
    void *excluded[SHIM_COUNT_OF(others)];
    for (size_t i = 0; i < SHIM_COUNT_OF(others); i++)
        excluded[i] = libcrypto_function(lib, others[i]);
    void *const callers[] = {libcrypto_function(lib, "BN_mod_inverse"),
                             libcrypto_function(lib, "BN_BLINDING_create_param")};
    return code_common_callee(&lib->object, callers, SHIM_COUNT_OF(callers), excluded,
                              SHIM_COUNT_OF(excluded));
}

hidden_inverse *inverse_find(const struct libcrypto *lib)
{
    hidden_inverse *found = common_callee(lib);
    if (!found)
        return NULL;
    int fits =
        lib->link_time_optimised ? receives_arguments(lib, found) : refuses_trivial_moduli(found);
    return fits ? found : NULL;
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
