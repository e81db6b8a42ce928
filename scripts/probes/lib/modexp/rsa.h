/* The RSA cases of modexp.c, in each library. Signatures are PKCS #1 v1.5 with SHA-256. Encryption
 * is PKCS #1 v1.5, as in `openssl speed`, and decryption is OAEP with SHA-1.
 */
#ifndef PROBES_MODEXP_RSA_H
#define PROBES_MODEXP_RSA_H

#include <openssl/rand.h>
#include <openssl/sha.h>

#include "../../peers/boringssl.h"
#include "../../peers/crypto_mb.h"
#include "../../peers/ipp.h"
#include "library.h"

enum { MESSAGE_BYTES = 20 }; /* OAEP has room for 22 in 512 bits */
enum rsa_operation { SIGN, DECRYPT, VERIFY, ENCRYPT, RSA_OPERATIONS };

/* Made at a size's first turn, and kept. */
static struct rsa_key {
    EVP_PKEY *openssl;
    EVP_PKEY_CTX *contexts[RSA_OPERATIONS];
    RSA *boringssl;
    struct ipp_key ipp;
    struct mb_key mb;
    int length;
    unsigned char signature[KEY_MAX_BYTES], padded_digest[KEY_MAX_BYTES];
    unsigned char ciphertext[KEY_MAX_BYTES];
} * rsa_keys[KEY_MAX_BYTES / 8 + 1], *rsa_key;

static enum rsa_operation rsa_operation;
static unsigned char message[MESSAGE_BYTES], digest[SHA256_DIGEST_LENGTH];
static unsigned char rsa_output[MB_LANES][KEY_MAX_BYTES];

/* Each of these does one operation, and returns the length of its output, or the verdict. */
static inline int rsa_in_openssl(enum rsa_operation operation, unsigned char *out)
{
    const struct rsa_key *key = rsa_key;
    EVP_PKEY_CTX *context = key->contexts[operation];
    size_t length = KEY_MAX_BYTES;
    if (operation == VERIFY)
        return EVP_PKEY_verify(context, key->signature, key->length, digest, sizeof digest);
    if (operation == SIGN)
        MUST(EVP_PKEY_sign(context, out, &length, digest, sizeof digest) > 0);
    else if (operation == DECRYPT)
        MUST(EVP_PKEY_decrypt(context, out, &length, key->ciphertext, key->length) > 0);
    else
        MUST(EVP_PKEY_encrypt(context, out, &length, message, sizeof message) > 0);
    return (int)length;
}

static inline int rsa_in_boringssl(enum rsa_operation operation, unsigned char *out)
{
    const struct rsa_key *key = rsa_key;
    if (operation == VERIFY)
        return PEER(RSA_verify)(NID_sha256, digest, sizeof digest, key->signature, key->length,
                                key->boringssl);
    if (operation == ENCRYPT)
        return PEER(RSA_public_encrypt)(sizeof message, message, out, key->boringssl,
                                        RSA_PKCS1_PADDING);
    if (operation == DECRYPT)
        return PEER(RSA_private_decrypt)(key->length, key->ciphertext, out, key->boringssl,
                                         RSA_PKCS1_OAEP_PADDING);
    unsigned length;
    MUST(PEER(RSA_sign)(NID_sha256, digest, sizeof digest, out, &length, key->boringssl));
    return (int)length;
}

static inline int rsa_in_ipp(enum rsa_operation operation, unsigned char *out)
{
    const struct ipp_key *ipp = &rsa_key->ipp;
    int length = rsa_key->length, valid = 0;
    if (operation == VERIFY) {
        MUST(PEER(ippsRSAVerify_PKCS1v15_rmf)(message, sizeof message, rsa_key->signature, &valid,
                                              ipp->public_key, PEER(ippsHashMethod_SHA256)(),
                                              ipp->scratch) == 0);
        return valid;
    }
    if (operation == SIGN) {
        MUST(PEER(ippsRSASign_PKCS1v15_rmf)(message, sizeof message, out, ipp->private_key,
                                            ipp->public_key, PEER(ippsHashMethod_SHA256)(),
                                            ipp->scratch) == 0);
    } else if (operation == DECRYPT) {
        MUST(PEER(ippsRSADecrypt_OAEP_rmf)(rsa_key->ciphertext, NULL, 0, out, &length,
                                           ipp->private_key, PEER(ippsHashMethod_SHA1)(),
                                           ipp->scratch) == 0);
    } else { /* IPP leaves the padding's non-zero random bytes to its caller. */
        unsigned char padding[KEY_MAX_BYTES];
        MUST(RAND_bytes(padding, length) > 0);
        for (int i = 0; i < length; i++)
            padding[i] += !padding[i];
        MUST(PEER(ippsRSAEncrypt_PKCSv15)(message, sizeof message, padding, out, ipp->public_key,
                                          ipp->scratch) == 0);
    }
    return length;
}

static inline void rsa_require(bool right)
{
    if (!right)
        worker_fail("wrong result from an RSA operation");
}

static inline void rsa_once(void)
{
    const bool signing = rsa_operation == SIGN;
    const unsigned char *expected = signing ? rsa_key->signature : message;
    unsigned char *out = rsa_output[0];
    out[0] = (unsigned char)~expected[0]; /* or the last output could pass for this one */
    int outcome = library == IPP         ? rsa_in_ipp(rsa_operation, out)
                  : library == BORINGSSL ? rsa_in_boringssl(rsa_operation, out)
                                         : rsa_in_openssl(rsa_operation, out);
    if (rsa_operation == VERIFY)
        rsa_require(outcome == 1);
    else if (rsa_operation == ENCRYPT)
        rsa_require(outcome == rsa_key->length);
    else
        rsa_require(outcome == (signing ? rsa_key->length : MESSAGE_BYTES) &&
                    memcmp(out, expected, (size_t)outcome) == 0);
}

static inline void rsa_eight_at_once(void)
{
    const struct rsa_key *key = rsa_key;
    const bool signing = rsa_operation == SIGN;
    const unsigned char *expected = signing ? key->signature : key->padded_digest;
    for (int lane = 0; lane < MB_LANES; lane++)
        rsa_output[lane][0] = (unsigned char)~expected[0];
    mb_power(&key->mb, signing, signing ? key->padded_digest : key->signature, rsa_output);
    for (int lane = 0; lane < MB_LANES; lane++)
        rsa_require(memcmp(rsa_output[lane], expected, (size_t)key->length) == 0);
}

static inline EVP_PKEY_CTX *rsa_context(int (*init)(EVP_PKEY_CTX *), int padding, const EVP_MD *md)
{
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(rsa_key->openssl, NULL);
    MUST(context && init(context) > 0 && EVP_PKEY_CTX_set_rsa_padding(context, padding) > 0);
    MUST(!md || EVP_PKEY_CTX_set_signature_md(context, md) > 0);
    return context;
}

/* Ciphertexts are random, so the turn's last is decrypted. */
static inline void rsa_check_ciphertext(void)
{
    EVP_PKEY_CTX *context = rsa_context(EVP_PKEY_decrypt_init, RSA_PKCS1_PADDING, NULL);
    unsigned char plain[KEY_MAX_BYTES];
    size_t length = sizeof plain;
    rsa_require(EVP_PKEY_decrypt(context, plain, &length, rsa_output[0], rsa_key->length) > 0 &&
                length == sizeof message && memcmp(plain, message, length) == 0);
    EVP_PKEY_CTX_free(context);
}

/* A verifier that accepts everything would be fast. */
static inline void rsa_check_refusal(void)
{
    unsigned char *last = &rsa_key->signature[rsa_key->length - 1];
    *last ^= 1;
    rsa_require((library == IPP         ? rsa_in_ipp(VERIFY, NULL)
                 : library == BORINGSSL ? rsa_in_boringssl(VERIFY, NULL)
                                        : rsa_in_openssl(VERIFY, NULL)) != 1);
    *last ^= 1;
}

/* The expected signature is judged by plain products, through no function that is being timed. */
static inline void rsa_choose_expected(BIGNUM *const parts[KEY_PARTS])
{
    struct rsa_key *key = rsa_key;
    const int length = key->length;
    rsa_in_openssl(SIGN, key->signature);
    BIGNUM *x = BN_bin2bn(key->signature, length, NULL);
    MUST(x && BN_mod_exp_simple(x, x, parts[KEY_E], parts[KEY_N], operand_context()));
    MUST(BN_bn2binpad(x, key->padded_digest, length) > 0);
    BN_free(x);
    if (memcmp(key->padded_digest + length - sizeof digest, digest, sizeof digest) != 0)
        worker_fail("wrong result: the signature does not verify");

    EVP_PKEY_CTX *context = rsa_context(EVP_PKEY_encrypt_init, RSA_PKCS1_OAEP_PADDING, NULL);
    size_t room = KEY_MAX_BYTES;
    MUST(EVP_PKEY_encrypt(context, key->ciphertext, &room, message, sizeof message) > 0);
    EVP_PKEY_CTX_free(context);
}

static inline void rsa_load(const char *directory, long bits)
{
    struct rsa_key *key = rsa_key;
    key->openssl = key_of_size(directory, "rsa", bits, "");
    key->length = EVP_PKEY_get_size(key->openssl);
    key->contexts[SIGN] = rsa_context(EVP_PKEY_sign_init, RSA_PKCS1_PADDING, EVP_sha256());
    key->contexts[VERIFY] = rsa_context(EVP_PKEY_verify_init, RSA_PKCS1_PADDING, EVP_sha256());
    key->contexts[ENCRYPT] = rsa_context(EVP_PKEY_encrypt_init, RSA_PKCS1_PADDING, NULL);
    key->contexts[DECRYPT] = rsa_context(EVP_PKEY_decrypt_init, RSA_PKCS1_OAEP_PADDING, NULL);
    BIGNUM *parts[KEY_PARTS];
    key_parts(key->openssl, parts);
    rsa_choose_expected(parts); /* also pays for the key's first use in OpenSSL */
    if (library == IPP) {
        ipp_key_import(&key->ipp, parts);
    } else if (library == CRYPTO_MB) {
        mb_key_import(&key->mb, parts);
    } else if (library == BORINGSSL) {
        key->boringssl = boringssl_import(key->openssl);
        rsa_in_boringssl(SIGN, rsa_output[0]);
    }
    key_parts_free(parts);
}

static inline void rsa_select(const char *directory, enum rsa_operation operation, long bits)
{
    struct rsa_key **slot = &rsa_keys[bits / 64];
    if (!*slot) {
        MUST(rsa_key = *slot = calloc(1, sizeof **slot));
        rsa_load(directory, bits);
    }
    rsa_key = *slot;
    rsa_operation = operation;
}

#endif
