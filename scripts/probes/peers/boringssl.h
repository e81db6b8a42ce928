/* BoringSSL as an optional peer, loaded at run time. Functions that it shares with OpenSSL
 * take their types from OpenSSL's headers, but its objects must only go to PEER() functions.
 */
#ifndef PROBES_PEERS_BORINGSSL_H
#define PROBES_PEERS_BORINGSSL_H

#include <openssl/dh.h>
#include <openssl/dsa.h>
#include <openssl/rsa.h>

#include "../lib/keys.h"
#include "peer.h"

/* For their types only. */
RSA *RSA_private_key_from_bytes(const uint8_t *der, size_t length);
int RSA_private_key_to_bytes(uint8_t **der, size_t *length, const RSA *key);

static inline RSA *boringssl_import(const EVP_PKEY *key)
{
    unsigned char *der = NULL;
    int length = i2d_PrivateKey(key, &der);
    MUST(length > 0);
    RSA *copy = PEER(RSA_private_key_from_bytes)(der, (size_t)length);
    OPENSSL_free(der);
    MUST(copy);
    return copy;
}

static inline EVP_PKEY *boringssl_export(const RSA *key)
{
    uint8_t *der;
    size_t length;
    MUST(PEER(RSA_private_key_to_bytes)(&der, &length, key));
    const unsigned char *cursor = der;
    EVP_PKEY *copy = d2i_PrivateKey(EVP_PKEY_RSA, NULL, &cursor, (long)length);
    ((void (*)(void *))peer_symbol("OPENSSL_free"))(der);
    MUST(copy);
    return copy;
}

static inline BIGNUM *boringssl_number(const EVP_PKEY *key, const char *name)
{
    unsigned char bytes[KEY_MAX_BYTES];
    BIGNUM *value = key_number(key, name);
    BIGNUM *copy = PEER(BN_bin2bn)(bytes, BN_bn2bin(value, bytes), NULL);
    BN_free(value);
    MUST(copy);
    return copy;
}

/* Without q, or every agreement would validate the other end's key. */
static inline DH *boringssl_import_dh(const EVP_PKEY *key)
{
    DH *copy = PEER(DH_new)();
    MUST(copy && PEER(DH_set0_pqg)(copy, boringssl_number(key, OSSL_PKEY_PARAM_FFC_P), NULL,
                                   boringssl_number(key, OSSL_PKEY_PARAM_FFC_G)));
    MUST(PEER(DH_set0_key)(copy, NULL, boringssl_number(key, OSSL_PKEY_PARAM_PRIV_KEY)));
    return copy;
}

static inline DSA *boringssl_import_dsa(const EVP_PKEY *key)
{
    unsigned char *der = NULL;
    int length = i2d_PrivateKey(key, &der);
    MUST(length > 0);
    const unsigned char *cursor = der;
    DSA *copy = PEER(d2i_DSAPrivateKey)(NULL, &cursor, length);
    OPENSSL_free(der);
    MUST(copy);
    return copy;
}

#endif
