/* The DSA cases of constant_time.c: signing, and the search for parameters. */
#ifndef PROBES_CONSTANT_TIME_DSA_H
#define PROBES_CONSTANT_TIME_DSA_H

#include <openssl/dsa.h>

#include "rsa.h"

/* A longer search would take most of the study's time. */
enum { SEARCH_P_BITS = 1024, SEARCH_Q_BITS = 160 };

static DSA *dsa_keys[2];
static DSA_SIG *dsa_signature;
static bool dsa_constant;

static inline int dsa_power_var(DSA *key, BIGNUM *r, const BIGNUM *a, const BIGNUM *p,
                                const BIGNUM *m, BN_CTX *context, BN_MONT_CTX *mont)
{
    (void)key;
    return power_var(r, a, p, m, context, mont);
}

static inline void dsa_sign_run(long count)
{
    for (long i = 0; i < count; i++) {
        DSA_SIG_free(dsa_signature);
        dsa_signature = DSA_do_sign(signed_digest, sizeof signed_digest, dsa_keys[dsa_constant]);
        MUST(dsa_signature);
    }
}

static inline void dsa_sign_check(void)
{
    MUST(dsa_constant == (variable_powers == 0));
    if (DSA_do_verify(signed_digest, sizeof signed_digest, dsa_signature, dsa_keys[dsa_constant]) !=
        1)
        worker_fail("wrong result: the DSA signature does not verify");
}

static inline void dsa_sign_prepare(const char *directory, int key_bits, bool constant,
                                    struct workload *work)
{
    if (!dsa_keys[constant]) {
        EVP_PKEY *loaded = key_of_size(directory, "dsa", key_bits, "");
        MUST(dsa_keys[constant] = EVP_PKEY_get1_DSA(loaded));
        EVP_PKEY_free(loaded);
        if (!constant) {
            DSA_METHOD *method = DSA_meth_dup(DSA_OpenSSL());
            MUST(method && DSA_meth_set_bn_mod_exp(method, dsa_power_var));
            MUST(DSA_set_method(dsa_keys[constant], method));
        }
    }
    dsa_constant = constant;
    variable_powers = 0;
    work->run = dsa_sign_run;
    work->check = dsa_sign_check;
}

static struct {
    BIGNUM *p, *q, *g;
    uint64_t seed;
} search;

static inline bool search_is_prime(const BIGNUM *x)
{
    int verdict = BN_check_prime(x, operand_context(), NULL);
    MUST(verdict >= 0);
    return verdict;
}

/* libcrypto's own search cannot be told to flag its numbers, so this is FIPS 186's in outline, on
 * BN_check_prime. A flagged modulus sends every exponentiation to the constant-time code. */
static inline void search_run(long count)
{
    BN_CTX *context = operand_context();
    for (long i = 0; i < count; i++) {
        uint64_t state = search.seed;
        BN_free(search.p);
        BN_free(search.q);
        BN_free(search.g);
        BIGNUM *p = search.p = operand_new(), *q = search.q = operand_new();
        BIGNUM *g = search.g = operand_new(), *step = operand_new(), *rest = operand_new();
        BN_set_flags(p, dsa_constant ? BN_FLG_CONSTTIME : 0);
        BN_set_flags(q, dsa_constant ? BN_FLG_CONSTTIME : 0);
        do {
            operand_random(q, SEARCH_Q_BITS, &state);
            MUST(BN_set_bit(q, 0));
        } while (!search_is_prime(q));
        MUST(BN_lshift1(step, q));
        do {
            operand_random(p, SEARCH_P_BITS, &state);
            MUST(BN_mod(rest, p, step, context) && BN_sub(p, p, rest) && BN_add_word(p, 1));
        } while (BN_num_bits(p) != SEARCH_P_BITS || !search_is_prime(p));
        MUST(BN_div(step, NULL, p, q, context) && BN_set_word(rest, 2));
        MUST(BN_mod_exp_mont(g, rest, step, p, context, NULL));
        BN_free(step);
        BN_free(rest);
    }
}

static inline void search_check(void)
{
    BIGNUM *p = BN_dup(search.p), *q = BN_dup(search.q), *power = operand_new(); /* unflagged */
    MUST(p && q && BN_mod_exp_simple(power, search.g, q, p, operand_context()));
    MUST(dsa_constant == (BN_get_flags(search.p, BN_FLG_CONSTTIME) != 0));
    if (!BN_is_one(power) || BN_is_one(search.g))
        worker_fail("wrong result: the generator's order is not q");
    BN_free(p);
    BN_free(q);
    BN_free(power);
}

/* Both timings meet the same candidates, since those depend on the seed alone. */
static inline void search_prepare(uint64_t seed, bool constant, struct workload *work)
{
    search.seed = seed;
    dsa_constant = constant;
    work->run = search_run;
    work->check = search_check;
}

#endif
