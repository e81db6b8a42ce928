#include "hooks/blinding/guard.h"

#include "libcrypto/redirect.h"
#include "options.h"

SHIM_THREAD_LOCAL unsigned guard_passes;

/* Where a function's key is: an RSA somewhere among the arguments, or behind the first one. */
enum holder { LEGACY_KEY, KEY_CONTEXT, DIGEST_CONTEXT };

static const struct {
    const char *name;
    enum holder holder;
} entry_points[] = {
    {"RSA_private_encrypt", LEGACY_KEY},
    {"RSA_private_decrypt", LEGACY_KEY},
    {"RSA_sign", LEGACY_KEY},
    {"EVP_PKEY_sign", KEY_CONTEXT},
    {"EVP_PKEY_sign_message_final", KEY_CONTEXT}, /* from 3.4 */
    {"EVP_PKEY_decrypt", KEY_CONTEXT},
    {"EVP_PKEY_decapsulate", KEY_CONTEXT},
    {"EVP_DigestSign", DIGEST_CONTEXT},
    {"EVP_DigestSignFinal", DIGEST_CONTEXT},
};

static struct guard {
    const struct libcrypto *lib;
    const char *name;
    enum holder holder;
    /* Each takes at most six arguments, all in integer registers, so one type serves. */
    int (*stock)(void *, void *, void *, void *, void *, void *);
} guards[LIBCRYPTO_SLOTS][SHIM_COUNT_OF(entry_points)];

static int holds_rsa_key(const struct guard *guard, void *context)
{
    void *(*key_context)(void *) = libcrypto_function(guard->lib, "EVP_MD_CTX_get_pkey_ctx");
    void *(*key_of)(void *) = libcrypto_function(guard->lib, "EVP_PKEY_CTX_get0_pkey");
    int (*is_a)(void *, const char *) = libcrypto_function(guard->lib, "EVP_PKEY_is_a");
    if (guard->holder == DIGEST_CONTEXT)
        context = key_context(context);
    void *key = context ? key_of(context) : NULL;
    return key && (is_a(key, "RSA") || is_a(key, "RSA-PSS"));
}

static int guarded(void *first, void *output, void *c, void *d, void *e, void *f)
{
    const struct guard *guard = redirect_context;
    unsigned before = guard_passes;
    int result = guard->stock(first, output, c, d, e, f);
    /* An EVP call without an output buffer only asks for the size. */
    if (result > 0 && guard_passes == before &&
        (guard->holder == LEGACY_KEY || (output && holds_rsa_key(guard, first))))
        option_refuse(OPTION_BLINDING,
                      "%s used a FIPS, engine or other foreign RSA key, whose blinding the shim "
                      "can't control; unset it or use the default provider",
                      guard->name);
    return result;
}

int guard_install(const struct libcrypto *lib)
{
    struct redirect redirects[SHIM_COUNT_OF(entry_points)];
    size_t count = 0;
    for (size_t i = 0; i < SHIM_COUNT_OF(entry_points); i++) {
        struct guard *guard = &guards[lib->slot][i];
        void *target = libcrypto_function(lib, entry_points[i].name);
        *guard = (struct guard){lib, entry_points[i].name, entry_points[i].holder, NULL};
        if (target)
            redirects[count++] =
                (struct redirect){target, guarded, (void **)&guard->stock, CONTEXT_THREAD, guard};
    }
    return redirect_install(lib, redirects, count) == NULL;
}
