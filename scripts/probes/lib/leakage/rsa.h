/*
 * The cases "rsa-blinded INPUT BITS" and "rsa-unblinded INPUT BITS": the whole private operation
 * without padding, as the process has it, which is stock's or a preloaded shim's.
 *
 * Every side switches blinding by the key's flag. A turn's reply ends on the number of private
 * operations and that of libcrypto's requests for random bytes, which only blinding makes.
 */
#ifndef PROBES_LEAKAGE_RSA_H
#define PROBES_LEAKAGE_RSA_H

#include "../seeded_rand.h"
#include "rsa_keys.h"

static struct {
    bool blinded;
    int bytes;
    long operations;
    RSA *fixed_key, *own_keys[BATCH];
    _Alignas(64) uint64_t output[MAX_LIMBS];
} rsa;

/* A base is a slot's `a`, read as big-endian bytes. */
static void rsa_operate(RSA *key, const uint64_t *base)
{
    rsa.operations++;
    MUST(RSA_private_decrypt(rsa.bytes, (const unsigned char *)base, (unsigned char *)rsa.output,
                             key, RSA_NO_PADDING) == rsa.bytes);
}

/* Without their top bit, random bases are below every modulus. */
static void rsa_make_base(uint64_t *base, uint64_t random)
{
    for (size_t i = 0; i < secrets.limbs; i++)
        base[i] = limb_of_class(secrets.fixed.a[i], random);
    base[0] &= ~(random & 0x80);
}

/* One untimed use makes the key's Montgomery contexts and its blinding factors. */
static void rsa_renew(RSA **key, size_t index)
{
    uint64_t base[MAX_LIMBS] = {0};
    RSA_free(*key);
    *key = rsa_keys_load(index);
    if (!rsa.blinded)
        RSA_set_flags(*key, RSA_FLAG_NO_BLINDING);
    rsa_make_base(base, UINT64_MAX);
    rsa_operate(*key, base);
}

/* Both classes share one key. Its blinding is refreshed by the count of uses, whatever the class.
 */
static void rsa_make_chosen(size_t slot, uint64_t random)
{
    rsa_make_base(batch[slot].a, random);
}

static void rsa_call_chosen(size_t slot)
{
    rsa_operate(rsa.fixed_key, batch[slot].a);
}

/*
 * A fixed key in a lasting object would have its own addresses, warmer caches and older blinding
 * than the others. So in both classes, each timed call is the second use of a new object.
 */
static void rsa_make_key(size_t slot, uint64_t random)
{
    rsa_renew(&rsa.own_keys[slot], (1 + worker_random(&random_state) % POOL_KEYS) & random);
    rsa_make_base(batch[slot].a, UINT64_MAX);
}

static void rsa_call_key(size_t slot)
{
    rsa_operate(rsa.own_keys[slot], batch[slot].a);
}

/* A control: the fixed base costs about 1% of stock's call more. "unplanted" is stock's side. */
static void rsa_call_planted_var(size_t slot)
{
    rsa_call_chosen(slot);
    uint64_t chain = 3;
    const size_t n = secrets.limbs;
    for (size_t i = 0; batch[slot].a[1] == secrets.fixed.a[1] && i < n * n * n / 4; i++)
        __asm__ volatile("imul %0, %0" : "+r"(chain) : : "cc");
}

/* The last result, raised to e by code that no kernel replaces, must be its base. */
static void rsa_check(void)
{
    const RSA *key = subject.call == rsa_call_key ? rsa.own_keys[BATCH - 1] : rsa.fixed_key;
    BIGNUM *base = BN_bin2bn((const unsigned char *)batch[BATCH - 1].a, rsa.bytes, NULL);
    BIGNUM *root = BN_bin2bn((const unsigned char *)rsa.output, rsa.bytes, NULL);
    BIGNUM *power = operand_new();
    MUST(base && root);
    MUST(BN_mod_exp_simple(power, root, RSA_get0_e(key), RSA_get0_n(key), operand_context()));
    if (BN_cmp(power, base) != 0)
        worker_fail("the private operation gave a wrong result");
    BN_free(base);
    BN_free(root);
    BN_free(power);
}

static void rsa_turn(double warm_up_ns, double turn_ns)
{
    take_turn(warm_up_ns, turn_ns);
    printf(" %ld %ld", rsa.operations, seeded_rand.draws);
}

static void rsa_fix_base(const char *input)
{
    BIGNUM *base = operand_new();
    if (strcmp(input, "one") == 0) {
        MUST(BN_one(base));
    } else if (strcmp(input, "minus-one") == 0) {
        MUST(BN_sub(base, RSA_get0_n(rsa.fixed_key), BN_value_one()));
    } else if (strcmp(input, "near-p") == 0 || strstr(input, "planted")) {
        uint64_t state = 1; /* k p + 1, as long as the random bases */
        operand_random(base, 4 * rsa.bytes - 1, &state);
        MUST(BN_mul(base, base, RSA_get0_p(rsa.fixed_key), operand_context()));
        MUST(BN_add_word(base, 1));
    } else if (strcmp(input, "zero") != 0) {
        worker_fail("unknown subject");
    }
    MUST(BN_bn2binpad(base, (unsigned char *)secrets.fixed.a, rsa.bytes) == rsa.bytes);
    BN_free(base);
}

static void rsa_choose(const char *directory, bool blinded, const char *input,
                       struct workload *workload)
{
    rsa.blinded = blinded;
    rsa.bytes = 8 * (int)secrets.limbs;
    rsa.operations = 0;
    rsa_keys_read(directory, 8 * rsa.bytes);
    seeded_rand_start(subject.seed + 1);
    workload->own_turn = rsa_turn;
    workload->check = rsa_check;
    subject.both_random = strcmp(input, "null") == 0;
    if (subject.both_random || strcmp(input, "key") == 0) {
        subject.make = rsa_make_key;
        subject.call = rsa_call_key;
        return;
    }
    rsa_renew(&rsa.fixed_key, 0);
    rsa_fix_base(input);
    subject.make = rsa_make_chosen;
    subject.call = strcmp(input, "planted") == 0 ? rsa_call_planted_var : rsa_call_chosen;
}

#endif
