/* The RSA cases of constant_time.c: one key with and without blinding, on libcrypto's constant-time
 * code and on its variable-time code. The probe observes both properties before it times a key.
 */
#ifndef PROBES_CONSTANT_TIME_RSA_H
#define PROBES_CONSTANT_TIME_RSA_H

#include <openssl/rsa.h>

#include "peer.h"
#include "seeded_rand.h"

enum { RSA_BLINDING_CYCLE = 32 };

static struct rsa_case {
    RSA *key;
    bool blinded;
    unsigned char signature[KEY_MAX_BYTES];
} rsa_cases[2][2], *rsa_case;

static const unsigned char rsa_digest[32] = {1};
static long rsa_variable_powers;

/* Replacing RSA_METHOD.bn_mod_exp selects the variable-time CRT code, but the operands still carry
 * BN_FLG_CONSTTIME, which would select the constant-time exponentiation. Copies do not. */
static inline int rsa_power_var(BIGNUM *r, const BIGNUM *a, const BIGNUM *p, const BIGNUM *m,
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
    rsa_variable_powers++;
    return outcome;
}

static inline void rsa_sign(unsigned char *signature)
{
    unsigned length;
    MUST(RSA_sign(NID_sha256, rsa_digest, sizeof rsa_digest, signature, &length, rsa_case->key));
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

static inline void rsa_load(const char *directory, int key_bits, bool constant, bool blinded)
{
    EVP_PKEY *loaded = peer_read_key(directory, key_bits);
    RSA *key = rsa_case->key = EVP_PKEY_get1_RSA(loaded); /* a copy, and the only one we use */
    EVP_PKEY_free(loaded);
    MUST(key);
    if (!constant) {
        RSA_METHOD *method = RSA_meth_dup(RSA_PKCS1_OpenSSL());
        MUST(method && RSA_meth_set_bn_mod_exp(method, rsa_power_var));
        MUST(RSA_set_method(key, method));
    }
    if (!blinded)
        RSA_blinding_off(key);

    /* A PKCS #1 v1.5 signature needs randomness only for its blinding. */
    rsa_variable_powers = 0;
    seeded_rand_start(0);
    rsa_sign(rsa_case->signature);
    rsa_case->blinded = seeded_rand_stop() > 0;
    MUST(constant == (rsa_variable_powers == 0));
    if (!RSA_verify(NID_sha256, rsa_digest, sizeof rsa_digest, rsa_case->signature, RSA_size(key),
                    key))
        worker_fail("wrong result: the signature does not verify");
}

static inline const char *rsa_prepare(const char *directory, int key_bits, bool constant,
                                      bool blinded, struct workload *work)
{
    rsa_case = &rsa_cases[constant][blinded];
    if (!rsa_case->key)
        rsa_load(directory, key_bits, constant, blinded);
    if (rsa_case->blinded != blinded) {
        if (blinded || !getenv("SHIM_BLINDING"))
            worker_fail("blinding did not follow the key's setting");
        return "unblinded RSA, because it forces blinding on";
    }
    work->run = rsa_run;
    work->granule = RSA_BLINDING_CYCLE;
    return NULL;
}

#endif
