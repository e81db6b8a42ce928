/*
 * The keys of the RSA cases, made once and read by every side. They follow from their size alone,
 * so a resumed run has the same fixed key. They are worthless as keys.
 */
#ifndef PROBES_LEAKAGE_RSA_KEYS_H
#define PROBES_LEAKAGE_RSA_KEYS_H

#include <openssl/rsa.h>

#include "../keys.h"
#include "secrets.h"

/* The first key is the fixed one. The others are all pairs of some further primes. */
enum { POOL_PRIMES = 12, POOL_KEYS = POOL_PRIMES * (POOL_PRIMES - 1) / 2 };

static struct {
    int bits;
    unsigned char parts[1 + POOL_KEYS][KEY_PARTS][8 * MAX_LIMBS]; /* big-endian */
} rsa_keys;

static FILE *rsa_keys_file(const char *directory, int bits, const char *mode)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/leakage-rsa%d.keys", directory, bits);
    FILE *file = fopen(path, mode);
    if (!file)
        worker_fail("the keys' file can't be opened");
    return file;
}

/* With its two top bits set, so that every modulus has the full length. */
static BIGNUM *rsa_prime(int bits, uint64_t *state)
{
    BIGNUM *p = operand_new();
    do {
        operand_random(p, bits, state);
        MUST(BN_set_bit(p, bits - 2) && BN_set_bit(p, 0));
    } while (BN_mod_word(p, public_exponent) == 1 ||
             BN_check_prime(p, operand_context(), NULL) != 1);
    return p;
}

static void rsa_keys_derive(size_t index, const BIGNUM *one, const BIGNUM *other)
{
    BN_CTX *context = operand_context();
    BIGNUM *x[KEY_PARTS], *p_less = operand_new(), *q_less = operand_new(), *phi = operand_new();
    for (int i = 0; i < KEY_PARTS; i++)
        x[i] = operand_new();
    const bool in_order = BN_cmp(one, other) > 0;
    MUST(BN_copy(x[KEY_P], in_order ? one : other) && BN_copy(x[KEY_Q], in_order ? other : one));
    MUST(BN_set_word(x[KEY_E], public_exponent) && BN_mul(x[KEY_N], one, other, context));
    MUST(BN_sub(p_less, x[KEY_P], BN_value_one()) && BN_sub(q_less, x[KEY_Q], BN_value_one()));
    MUST(BN_mul(phi, p_less, q_less, context) && BN_mod_inverse(x[KEY_D], x[KEY_E], phi, context));
    MUST(BN_mod(x[KEY_DP], x[KEY_D], p_less, context));
    MUST(BN_mod(x[KEY_DQ], x[KEY_D], q_less, context));
    MUST(BN_mod_inverse(x[KEY_QINV], x[KEY_Q], x[KEY_P], context));
    for (int i = 0; i < KEY_PARTS; i++)
        MUST(BN_bn2binpad(x[i], rsa_keys.parts[index][i], rsa_keys.bits / 8) > 0);
    key_parts_free(x);
    BN_free(p_less);
    BN_free(q_less);
    BN_free(phi);
}

static void rsa_keys_write(const char *directory, int bits)
{
    uint64_t state = (uint64_t)bits;
    BIGNUM *primes[POOL_PRIMES + 2];
    for (size_t i = 0; i < POOL_PRIMES + 2; i++)
        primes[i] = rsa_prime(bits / 2, &state);
    rsa_keys.bits = bits;
    rsa_keys_derive(0, primes[POOL_PRIMES], primes[POOL_PRIMES + 1]);
    for (size_t i = 0, index = 1; i < POOL_PRIMES; i++)
        for (size_t j = 0; j < i; j++)
            rsa_keys_derive(index++, primes[i], primes[j]);
    for (size_t i = 0; i < POOL_PRIMES + 2; i++)
        BN_free(primes[i]);
    FILE *file = rsa_keys_file(directory, bits, "w");
    MUST(fwrite(&rsa_keys, sizeof rsa_keys, 1, file) == 1 && fclose(file) == 0);
}

static void rsa_keys_read(const char *directory, int bits)
{
    if (rsa_keys.bits == bits)
        return;
    FILE *file = rsa_keys_file(directory, bits, "r");
    MUST(fread(&rsa_keys, sizeof rsa_keys, 1, file) == 1 && rsa_keys.bits == bits);
    fclose(file);
}

/* A new object, which has neither Montgomery contexts nor blinding factors yet. */
static RSA *rsa_keys_load(size_t index)
{
    BIGNUM *x[KEY_PARTS];
    for (int i = 0; i < KEY_PARTS; i++)
        MUST(x[i] = BN_bin2bn(rsa_keys.parts[index][i], rsa_keys.bits / 8, NULL));
    RSA *key = RSA_new();
    MUST(key && RSA_set0_key(key, x[KEY_N], x[KEY_E], x[KEY_D]));
    MUST(RSA_set0_factors(key, x[KEY_P], x[KEY_Q]));
    MUST(RSA_set0_crt_params(key, x[KEY_DP], x[KEY_DQ], x[KEY_QINV]));
    return key;
}

#endif
