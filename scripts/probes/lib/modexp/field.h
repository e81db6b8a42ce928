/* The cases of modexp.c whose modulus is a prime: DH, DSA and the test for primality. */
#ifndef PROBES_MODEXP_FIELD_H
#define PROBES_MODEXP_FIELD_H

#include "../../peers/boringssl.h"
#include "../../peers/ipp_field.h"
#include "library.h"

static struct {
    EVP_PKEY_CTX *deriving;
    DH *boringssl;
    BIGNUM *boringssl_other;
    struct ipp_field ipp;
    unsigned char secret[KEY_MAX_BYTES];
    size_t length;
} dh;

static inline void dh_once(void)
{
    unsigned char secret[KEY_MAX_BYTES];
    size_t length = sizeof secret;
    secret[0] = (unsigned char)~dh.secret[0];
    if (library == IPP)
        ipp_dh(&dh.ipp, secret, length = dh.length);
    else if (library == BORINGSSL)
        length = (size_t)PEER(DH_compute_key)(secret, dh.boringssl_other, dh.boringssl);
    else
        MUST(EVP_PKEY_derive(dh.deriving, secret, &length) > 0);
    if (length != dh.length || memcmp(secret, dh.secret, length) != 0)
        worker_fail("wrong result: the two ends of DH disagree");
}

/* The other end's key is taken on trust, since validating it is not what is timed. */
static inline void dh_meet(EVP_PKEY *own, EVP_PKEY *other)
{
    EVP_PKEY_CTX_free(dh.deriving);
    MUST(dh.deriving = EVP_PKEY_CTX_new(own, NULL));
    MUST(EVP_PKEY_derive_init(dh.deriving) > 0);
    MUST(EVP_PKEY_derive_set_peer_ex(dh.deriving, other, 0) > 0);
}

/* As in `openssl speed ffdh`: RFC 7919's group, and exponents of libcrypto's own length. */
static inline void dh_select(long bits)
{
    char group[32];
    snprintf(group, sizeof group, "ffdhe%ld", bits);
    EVP_PKEY *keys[2] = {NULL, NULL};
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, "DH", NULL);
    MUST(context && EVP_PKEY_keygen_init(context) > 0);
    MUST(EVP_PKEY_CTX_set_group_name(context, group) > 0);
    MUST(EVP_PKEY_keygen(context, &keys[0]) > 0 && EVP_PKEY_keygen(context, &keys[1]) > 0);
    EVP_PKEY_CTX_free(context);
    dh_meet(keys[1], keys[0]);
    dh.length = sizeof dh.secret;
    MUST(EVP_PKEY_derive(dh.deriving, dh.secret, &dh.length) > 0);
    if (library == IPP) {
        ipp_field_import(&dh.ipp, keys[0], keys[1]);
    } else if (library == BORINGSSL) {
        PEER(DH_free)(dh.boringssl);
        PEER(BN_free)(dh.boringssl_other);
        dh.boringssl = boringssl_import_dh(keys[0]);
        dh.boringssl_other = boringssl_number(keys[1], OSSL_PKEY_PARAM_PUB_KEY);
    } else {
        dh_meet(keys[0], keys[1]);
    }
    EVP_PKEY_free(keys[0]);
    EVP_PKEY_free(keys[1]);
}

/* Verifying takes a time that depends on the signature, so it goes round several. */
enum { DSA_SIGNATURES = 8 };

static struct {
    EVP_PKEY_CTX *signing, *verifying;
    DSA *boringssl;
    struct ipp_field ipp;
    BIGNUM *p;
    unsigned char digest[20];
    unsigned char signatures[DSA_SIGNATURES][80];
    size_t lengths[DSA_SIGNATURES];
    unsigned next;
} dsa;

static inline void dsa_sign_once(void)
{
    unsigned i = dsa.next++ % DSA_SIGNATURES, length = 0;
    unsigned char *signature = dsa.signatures[i];
    if (library == IPP) {
        dsa.lengths[i] = ipp_dsa_sign(&dsa.ipp, dsa.digest, signature);
    } else if (library == BORINGSSL) {
        MUST(PEER(DSA_sign)(0, dsa.digest, sizeof dsa.digest, signature, &length, dsa.boringssl));
        dsa.lengths[i] = length;
    } else {
        dsa.lengths[i] = sizeof dsa.signatures[i];
        MUST(EVP_PKEY_sign(dsa.signing, signature, &dsa.lengths[i], dsa.digest, sizeof dsa.digest) >
             0);
    }
}

static inline bool dsa_verifies_in(enum library verifier)
{
    unsigned i = dsa.next++ % DSA_SIGNATURES;
    const unsigned char *signature = dsa.signatures[i];
    if (verifier == IPP)
        return ipp_dsa_verifies(&dsa.ipp, dsa.digest, signature, dsa.lengths[i]);
    if (verifier == BORINGSSL)
        return PEER(DSA_verify)(0, dsa.digest, sizeof dsa.digest, signature, (int)dsa.lengths[i],
                                dsa.boringssl) == 1;
    return EVP_PKEY_verify(dsa.verifying, signature, dsa.lengths[i], dsa.digest,
                           sizeof dsa.digest) == 1;
}

static inline void dsa_require_valid_in(enum library verifier)
{
    if (!dsa_verifies_in(verifier))
        worker_fail("wrong result: a DSA signature does not verify");
}

static inline void dsa_verify_once(void)
{
    dsa_require_valid_in(library);
}

static inline void dsa_check(void)
{
    dsa_require_valid_in(OPENSSL);
    dsa.digest[0] ^= 1;
    if (dsa_verifies_in(library))
        worker_fail("wrong result: a DSA signature verifies for another message");
    dsa.digest[0] ^= 1;
}

/* A process has one size of DSA key. */
static inline void dsa_select(const char *directory, long bits)
{
    if (!dsa.p) {
        EVP_PKEY *key = key_of_size(directory, "dsa", bits, "");
        MUST((dsa.signing = EVP_PKEY_CTX_new(key, NULL)) && EVP_PKEY_sign_init(dsa.signing) > 0);
        MUST(dsa.verifying = EVP_PKEY_CTX_new(key, NULL));
        MUST(EVP_PKEY_verify_init(dsa.verifying) > 0);
        dsa.p = key_number(key, OSSL_PKEY_PARAM_FFC_P);
        if (library == IPP)
            ipp_field_import(&dsa.ipp, key, key);
        else if (library == BORINGSSL)
            dsa.boringssl = boringssl_import_dsa(key);
        EVP_PKEY_free(key);
        memcpy(dsa.digest, "stands for a digest.", sizeof dsa.digest);
        for (int i = 0; i < DSA_SIGNATURES; i++)
            dsa_sign_once();
    }
    MUST(BN_num_bits(dsa.p) == bits);
}

/* What `openssl prime NUMBER` does, for the DSA key's p. */
static inline void prime_once(void)
{
    if (BN_check_prime(dsa.p, operand_context(), NULL) != 1)
        worker_fail("wrong result: a prime was called composite");
}

/* The square has no small factor, so only Miller-Rabin can refuse it. */
static inline void prime_check(void)
{
    BIGNUM *square = operand_new();
    MUST(BN_set_bit(square, 521) && BN_sub_word(square, 1));
    MUST(BN_sqr(square, square, operand_context()));
    if (BN_check_prime(square, operand_context(), NULL) != 0)
        worker_fail("wrong result: a composite was called prime");
    BN_free(square);
}

#endif
