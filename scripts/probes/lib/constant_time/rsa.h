/* The RSA cases of constant_time.c: signing with and without blinding, and decrypting with three
 * primes, on libcrypto's constant-time code and on its variable-time code. The probe observes both
 * properties before it times a key.
 */
#ifndef PROBES_CONSTANT_TIME_RSA_H
#define PROBES_CONSTANT_TIME_RSA_H

#include <openssl/rsa.h>

#include "../keys.h"
#include "../seeded_rand.h"

enum rsa_kind { UNBLINDED, BLINDED, THREE_PRIMES, RSA_KINDS };

static struct rsa_case {
    RSA *key;
    bool blinded;
    unsigned char signature[KEY_MAX_BYTES], ciphertext[KEY_MAX_BYTES];
} rsa_cases[2][RSA_KINDS], *rsa_case;

static const unsigned char signed_digest[32] = {1};
static long variable_powers;

/* Replacing RSA_METHOD.bn_mod_exp selects the variable-time CRT code, but the operands still carry
 * BN_FLG_CONSTTIME, which would select the constant-time exponentiation. Copies do not. */
static inline int power_var(BIGNUM *r, const BIGNUM *a, const BIGNUM *p, const BIGNUM *m,
                            BN_CTX *context, BN_MONT_CTX *mont)
{
    BN_CTX_start(context);
    const BIGNUM *operands[] = {a, p, m};
    for (int i = 0; i < 3; i++) {
        BIGNUM *copy = BN_CTX_get(context);
        MUST(copy && BN_copy(copy, operands[i]) && !BN_get_flags(copy, BN_FLG_CONSTTIME));
        operands[i] = copy;
    }
    int outcome = BN_mod_exp_mont(r, operands[0], operands[1], operands[2], context, mont);
    BN_CTX_end(context);
    variable_powers++;
    return outcome;
}

static inline void rsa_sign(unsigned char *signature)
{
    unsigned length;
    MUST(RSA_sign(NID_sha256, signed_digest, sizeof signed_digest, signature, &length,
                  rsa_case->key));
}

static inline void rsa_run(long count)
{
    for (long i = 0; i < count; i++) {
        unsigned char signature[KEY_MAX_BYTES];
        signature[0] = (unsigned char)~rsa_case->signature[0];
        rsa_sign(signature);
        if (memcmp(signature, rsa_case->signature, (size_t)RSA_size(rsa_case->key)) != 0)
            worker_fail("wrong result from RSA_sign");
    }
}

static inline void rsa_decrypt_run(long count)
{
    for (long i = 0; i < count; i++) {
        unsigned char plain[KEY_MAX_BYTES];
        plain[0] = (unsigned char)~signed_digest[0];
        int length = RSA_private_decrypt(RSA_size(rsa_case->key), rsa_case->ciphertext, plain,
                                         rsa_case->key, RSA_PKCS1_PADDING);
        if (length != sizeof signed_digest ||
            memcmp(plain, signed_digest, sizeof signed_digest) != 0)
            worker_fail("wrong result from RSA_private_decrypt");
    }
}

static inline void rsa_load(const char *directory, int key_bits, bool constant, enum rsa_kind kind)
{
    EVP_PKEY *loaded =
        key_of_size(directory, "rsa", key_bits, kind == THREE_PRIMES ? "-3primes" : "");
    RSA *key = rsa_case->key = EVP_PKEY_get1_RSA(loaded); /* a copy, and the only one we use */
    EVP_PKEY_free(loaded);
    MUST(key && RSA_get_multi_prime_extra_count(key) == (kind == THREE_PRIMES));
    if (!constant) {
        RSA_METHOD *method = RSA_meth_dup(RSA_PKCS1_OpenSSL());
        MUST(method && RSA_meth_set_bn_mod_exp(method, power_var));
        MUST(RSA_set_method(key, method));
    }
    if (kind == UNBLINDED)
        RSA_blinding_off(key);

    /* A PKCS #1 v1.5 signature needs randomness only for its blinding. */
    variable_powers = 0;
    seeded_rand_start(0);
    rsa_sign(rsa_case->signature);
    rsa_case->blinded = seeded_rand_stop() > 0;
    MUST(constant == (variable_powers == 0));
    if (!RSA_verify(NID_sha256, signed_digest, sizeof signed_digest, rsa_case->signature,
                    RSA_size(key), key))
        worker_fail("wrong result: the signature does not verify");
    MUST(RSA_public_encrypt(sizeof signed_digest, signed_digest, rsa_case->ciphertext, key,
                            RSA_PKCS1_PADDING) > 0);
}

static inline const char *rsa_prepare(const char *directory, int key_bits, bool constant,
                                      enum rsa_kind kind, struct workload *work)
{
    const bool blinded = kind != UNBLINDED;
    rsa_case = &rsa_cases[constant][kind];
    if (!rsa_case->key)
        rsa_load(directory, key_bits, constant, kind);
    if (rsa_case->blinded != blinded) {
        if (blinded || !getenv("SHIM_BLINDING"))
            worker_fail("blinding did not follow the key's setting");
        return "unblinded RSA, because it forces blinding on";
    }
    work->run = kind == THREE_PRIMES ? rsa_decrypt_run : rsa_run;
    work->granule = BLINDING_CYCLE;
    return NULL;
}

#endif
