/* The operands of constant_time.c, and the result that each operation must give. */
#ifndef PROBES_CONSTANT_TIME_SETS_H
#define PROBES_CONSTANT_TIME_SETS_H

#include "../operands.h"

/* Calls go round several sets, so that a branch predictor does not learn one by heart. */
enum { SETS = 16, MAX_BITS = 4096, MAX_LIMBS = MAX_BITS / 64 };

enum operation { ADD, MOD_ADD, MULTIPLY, REDUCE, MOD_MULTIPLY, INVERSE, POWER, POWER_PAIR };

/* a, b < modulus, and a is invertible. */
static struct set {
    BIGNUM *a, *b, *product, *b_montgomery, *result;
    BIGNUM *power; /* a^b, once it has been needed */
} sets[SETS];

static BIGNUM *modulus, *flagged_modulus;
static BN_MONT_CTX *montgomery;
static int bits;

static inline void sets_choose(uint64_t state)
{
    BN_CTX *context = operand_context();
    modulus = operand_new();
    operand_random(modulus, bits, &state);
    MUST(BN_set_bit(modulus, 0) && BN_set_bit(modulus, bits - 2));
    MUST(flagged_modulus = BN_dup(modulus));
    BN_set_flags(flagged_modulus, BN_FLG_CONSTTIME);
    MUST(montgomery = BN_MONT_CTX_new());
    MUST(BN_MONT_CTX_set(montgomery, modulus, context));

    for (struct set *s = sets; s < sets + SETS; s++) {
        *s = (struct set){operand_new(), operand_new(), operand_new(),
                          operand_new(), operand_new(), NULL};
        do { /* Uniform below the modulus, so that about half of the sums need reducing. */
            operand_random(s->product, 2 * bits, &state);
            MUST(BN_div(s->b, s->a, s->product, modulus, context));
            MUST(BN_mod(s->b, s->b, modulus, context));
            operand_gcd(s->result, s->a, modulus);
        } while (!BN_is_one(s->result));
        MUST(BN_mul(s->product, s->a, s->b, context));
        MUST(BN_to_montgomery(s->b_montgomery, s->b, montgomery, context));
    }
}

/* Bit by bit, so through none of the exponentiations being timed. */
static inline const BIGNUM *set_power(struct set *s)
{
    if (s->power)
        return s->power;
    BN_CTX *context = operand_context();
    BIGNUM *base = operand_new(), *x = operand_new();
    MUST(BN_to_montgomery(base, s->a, montgomery, context));
    MUST(BN_to_montgomery(x, BN_value_one(), montgomery, context));
    for (int i = bits - 1; i >= 0; i--) {
        MUST(BN_mod_mul_montgomery(x, x, x, montgomery, context));
        if (BN_is_bit_set(s->b, i))
            MUST(BN_mod_mul_montgomery(x, x, base, montgomery, context));
    }
    MUST(BN_from_montgomery(x, x, montgomery, context));
    BN_free(base);
    return s->power = x;
}

/* Judges s->result by undoing the operation where that is possible. */
static inline bool set_is_right(struct set *s, enum operation operation)
{
    const BIGNUM *r = s->result;
    if (operation == INVERSE)
        return operand_is_inverse(r, s->a, modulus);
    if (operation == POWER || operation == POWER_PAIR)
        return BN_cmp(r, set_power(s)) == 0;

    BN_CTX *context = operand_context();
    BIGNUM *x = operand_new(), *rest = operand_new();
    if (operation == ADD || operation == MOD_ADD) {
        MUST(BN_sub(rest, r, s->b) && BN_sub(rest, rest, s->a));
    } else if (operation == MULTIPLY) {
        MUST(BN_div(x, rest, r, s->b, context) && BN_sub(x, x, s->a));
    } else {
        MUST(BN_sub(rest, s->product, r));
    }
    bool right = BN_is_zero(x) && !BN_is_negative(r);
    if (operation != ADD && operation != MULTIPLY) {
        MUST(BN_mod(rest, rest, modulus, context));
        right = right && BN_cmp(r, modulus) < 0;
    }
    right = right && BN_is_zero(rest);
    BN_free(x);
    BN_free(rest);
    return right;
}

#endif
