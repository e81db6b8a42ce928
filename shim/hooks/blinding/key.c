#include "hooks/blinding/key.h"

#include "compiler.h"
#include "kernels/wipe.h"
#include "libcrypto/bignum.h"

/* More than libcrypto's exponentiations take for a modulus of up to 8,192 bits. */
enum { POWER_STACK_BYTES = 8192 };

static const BIGNUM *part(const struct libcrypto *lib, const RSA *rsa, const char *getter)
{
    const BIGNUM *(*get)(const RSA *) = libcrypto_function(lib, getter);
    return get(rsa);
}

/* Whether (3^e)^d = 3 modulo m. The input is fixed, so no one can choose it to probe d. */
static int round_trips(const struct libcrypto *lib, const BIGNUM *e, const BIGNUM *d,
                       const BIGNUM *m)
{
    void *(*new_context)(void) = libcrypto_function(lib, "BN_CTX_secure_new");
    void (*free_context)(void *) = libcrypto_function(lib, "BN_CTX_free");
    BIGNUM *(*new_number)(void) = libcrypto_function(lib, "BN_secure_new");
    void (*free_number)(BIGNUM *) = libcrypto_function(lib, "BN_clear_free");
    int (*set_word)(BIGNUM *, uint64_t) = libcrypto_function(lib, "BN_set_word");
    int (*is_word)(const BIGNUM *, uint64_t) = libcrypto_function(lib, "BN_is_word");
    int (*power)(BIGNUM *, const BIGNUM *, const BIGNUM *, const BIGNUM *, void *, void *) =
        libcrypto_function(lib, "BN_mod_exp_mont_consttime");

    void *ctx = new_context();
    BIGNUM *x = new_number();
    int holds = ctx && x && set_word(x, 3) && power(x, x, e, m, ctx, NULL) &&
                power(x, x, d, m, ctx, NULL) && is_word(x, 3);
    free_number(x);
    free_context(ctx);
    return holds;
}

SHIM_NOINLINE enum key_verdict blinding_key_check(const struct libcrypto *lib, const RSA *rsa)
{
    const BIGNUM *n = part(lib, rsa, "RSA_get0_n"), *e = part(lib, rsa, "RSA_get0_e");
    const BIGNUM *d = part(lib, rsa, "RSA_get0_d");
    const BIGNUM *p = part(lib, rsa, "RSA_get0_p"), *dp = part(lib, rsa, "RSA_get0_dmp1");
    const BIGNUM *q = part(lib, rsa, "RSA_get0_q"), *dq = part(lib, rsa, "RSA_get0_dmq1");
    if (!e) /* libcrypto then derives it */
        return d && p && q ? KEY_BLINDABLE : KEY_EXPONENT_MISSING;
    if (e->top == 0)
        return KEY_EXPONENT_ZERO;

    /* libcrypto tries the CRT parts first, and d if their result fails its check. */
    const int has_crt = p && q && dp && dq, has_d = n && d;
    if ((has_crt && round_trips(lib, e, dp, p) && round_trips(lib, e, dq, q)) ||
        (has_d && round_trips(lib, e, d, n)))
        return KEY_BLINDABLE;
    return has_crt || has_d ? KEY_EXPONENT_WRONG : KEY_NOT_PRIVATE;
}

enum key_verdict blinding_key_check_and_wipe(const struct libcrypto *lib, const RSA *rsa)
{
    const enum key_verdict verdict = blinding_key_check(lib, rsa);
    wipe_after_call(NULL, 0, POWER_STACK_BYTES);
    return verdict;
}
