#include "hooks/blinding/guard.h"

#include <string.h>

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

/* Found once, because every signature of another algorithm comes this way. */
static struct accessors {
    void *(*key_context)(void *);
    void *(*key_of)(void *);
    int (*id_of)(void *);
    const char *(*name_of)(void *);
    int (*is_a)(void *, const char *);
} accessors[LIBCRYPTO_SLOTS];

/* OpenSSL's numbers for rsaEncryption, rsa and rsassaPss. */
enum { ID_RSA = 6, ID_RSA_ALIAS = 19, ID_RSA_PSS = 912 };

static struct guard {
    const struct accessors *get;
    const char *name;
    enum holder holder;
    /* Each takes at most six arguments, all in integer registers, so one type serves. */
    int (*stock)(void *, void *, void *, void *, void *, void *);
} guards[LIBCRYPTO_SLOTS][SHIM_COUNT_OF(entry_points)];

static int holds_rsa_key(const struct guard *guard, void *context)
{
    const struct accessors *get = guard->get;
    if (guard->holder == DIGEST_CONTEXT)
        context = get->key_context(context);
    void *key = context ? get->key_of(context) : NULL;
    if (!key)
        return 0;
    /* is_a is slow. A key has a number if any of its type's names is one that libcrypto knows. */
    const int id = get->id_of(key);
    const char *name = id > 0 ? NULL : get->name_of(key);
    if (id != ID_RSA && id != ID_RSA_ALIAS && id != ID_RSA_PSS &&
        !(name && strcasestr(name, "RSA")))
        return 0;
    return get->is_a(key, "RSA") || get->is_a(key, "RSA-PSS");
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
    struct accessors *get = &accessors[lib->slot];
    *get = (struct accessors){libcrypto_function(lib, "EVP_MD_CTX_get_pkey_ctx"),
                              libcrypto_function(lib, "EVP_PKEY_CTX_get0_pkey"),
                              libcrypto_function(lib, "EVP_PKEY_get_id"),
                              libcrypto_function(lib, "EVP_PKEY_get0_type_name"),
                              libcrypto_function(lib, "EVP_PKEY_is_a")};
    for (size_t i = 0; i < SHIM_COUNT_OF(entry_points); i++) {
        struct guard *guard = &guards[lib->slot][i];
        void *target = libcrypto_function(lib, entry_points[i].name);
        *guard = (struct guard){get, entry_points[i].name, entry_points[i].holder, NULL};
        if (target)
            redirects[count++] =
                (struct redirect){target, guarded, (void **)&guard->stock, CONTEXT_THREAD, guard};
    }
    return redirect_install(lib, redirects, count) == NULL;
}
