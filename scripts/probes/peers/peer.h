/* What a study puts in the directory that it gives a probe (scripts/shimbench/measure/peers.py):
 * NAME.so for each peer library, and a file for each key, such as rsa2048.pem.
 */
#ifndef PROBES_PEER_H
#define PROBES_PEER_H

#include <dlfcn.h>
#include <limits.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include "../lib/operands.h"

static void *peer_library;

/* A process has one peer. RTLD_DEEPBIND keeps BoringSSL's calls to itself out of OpenSSL, which
 * exports the same names. */
static inline void peer_load(const char *directory, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.so", directory, name);
    peer_library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
    if (!peer_library)
        worker_fail(dlerror());
}

static inline void *peer_symbol(const char *name)
{
    void *symbol = dlsym(peer_library, name);
    if (!symbol)
        worker_fail(dlerror());
    return symbol;
}

/* The peer's function of this name, with the type that the name is declared with here. Each
 * use looks it up once, so that no peer is timed in dlsym. */
#define PEER(name)                                                                                 \
    __extension__({                                                                                \
        static __typeof__(name) *found;                                                            \
        found ? found : (found = (__typeof__(name) *)peer_symbol(#name));                          \
    })

static inline EVP_PKEY *peer_read_key(const char *directory, const char *kind, long size,
                                      const char *suffix)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s%ld%s.pem", directory, kind, size, suffix);
    FILE *file = fopen(path, "r");
    if (!file)
        worker_fail("the directory has no key of that size");
    EVP_PKEY *key = PEM_read_PrivateKey(file, NULL, NULL, NULL);
    fclose(file);
    MUST(key && EVP_PKEY_get_bits(key) == size);
    return key;
}

static inline BIGNUM *key_number(const EVP_PKEY *key, const char *name)
{
    BIGNUM *x = NULL;
    MUST(EVP_PKEY_get_bn_param(key, name, &x));
    return x;
}

/* A two-prime key in a form that every library can be given, and checked in. */
enum key_part { KEY_N, KEY_E, KEY_D, KEY_P, KEY_Q, KEY_DP, KEY_DQ, KEY_QINV, KEY_PARTS };
enum { KEY_MAX_BYTES = 2048 };

static inline void key_parts(const EVP_PKEY *key, BIGNUM *parts[KEY_PARTS])
{
    static const char *const names[KEY_PARTS] = {
        OSSL_PKEY_PARAM_RSA_N,         OSSL_PKEY_PARAM_RSA_E,
        OSSL_PKEY_PARAM_RSA_D,         OSSL_PKEY_PARAM_RSA_FACTOR1,
        OSSL_PKEY_PARAM_RSA_FACTOR2,   OSSL_PKEY_PARAM_RSA_EXPONENT1,
        OSSL_PKEY_PARAM_RSA_EXPONENT2, OSSL_PKEY_PARAM_RSA_COEFFICIENT1,
    };
    for (int i = 0; i < KEY_PARTS; i++)
        parts[i] = key_number(key, names[i]);
}

static inline void key_parts_free(BIGNUM *parts[KEY_PARTS])
{
    for (int i = 0; i < KEY_PARTS; i++)
        BN_free(parts[i]);
}

#endif
