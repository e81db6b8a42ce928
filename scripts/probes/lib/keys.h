/* Keys from the directory that a study gives a probe, such as rsa2048.pem: see
 * scripts/shimbench/measure/key_files.py.
 */
#ifndef PROBES_KEYS_H
#define PROBES_KEYS_H

#include <limits.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include "operands.h"

enum { KEY_MAX_BYTES = 2048 };
/* libcrypto refreshes an RSA key's blinding once in this many uses. */
enum { BLINDING_CYCLE = 32 };

/* A case is "KEY WORDS": reads DIRECTORY/KEY.pem, which nothing has used yet. */
static inline EVP_PKEY *key_of_case(const char *directory, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%.*s.pem", directory, (int)strcspn(name, " "), name);
    FILE *file = fopen(path, "r");
    if (!file)
        worker_fail("the case's key file is missing");
    EVP_PKEY *key = PEM_read_PrivateKey(file, NULL, NULL, NULL);
    fclose(file);
    if (!key || EVP_PKEY_get_size(key) > KEY_MAX_BYTES)
        worker_fail("the case's key file holds no usable key");
    return key;
}

/* `kind` is "rsa" or "dsa", and `suffix` follows the size in the file's name. */
static inline EVP_PKEY *key_of_size(const char *directory, const char *kind, long size,
                                    const char *suffix)
{
    char name[64];
    snprintf(name, sizeof name, "%s%ld%s", kind, size, suffix);
    EVP_PKEY *key = key_of_case(directory, name);
    MUST(EVP_PKEY_get_bits(key) == size);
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
