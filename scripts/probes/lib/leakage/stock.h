/*
 * The libcrypto call that each kernel's job replaces, on the kernel's own operands.
 *
 * Whatever made stock leak more would flatter the kernels. So it gets what a careful caller gives
 * it: Montgomery contexts made beforehand, reduced bases, BN_FLG_CONSTTIME, and numbers that keep
 * their leading zero limbs wherever it takes such numbers.
 */
#ifndef PROBES_LEAKAGE_STOCK_H
#define PROBES_LEAKAGE_STOCK_H

#include <openssl/bn.h>
#include <openssl/err.h>

#include "../operands.h"
#include "libcrypto/bignum.h"
#include "secrets.h"

static struct {
    BIGNUM *result[2]; /* the second is a pair's */
    BN_MONT_CTX *montgomery[BATCH][2];
    uint64_t remainder;
} stock;

static BIGNUM padded(const uint64_t *limbs, size_t n, int flags)
{
    return (BIGNUM){(uint64_t *)limbs, (int)n, (int)n, 0, flags | BN_FLG_STATIC_DATA};
}

static BIGNUM secret_number(const uint64_t *limbs, size_t n)
{
    return padded(limbs, n, BN_FLG_CONSTTIME);
}

static BIGNUM trimmed(const uint64_t *limbs, size_t n, int flags)
{
    while (n && !limbs[n - 1])
        n--;
    return padded(limbs, n, flags);
}

static void stock_make(size_t slot, uint64_t random)
{
    secrets_make(slot, random);
    const size_t limbs = secrets.task.limbs;
    for (size_t i = 0; limbs && i < 2 && i * limbs < secrets.limbs; i++) {
        const BIGNUM modulus = secret_number(batch[slot].b + i * limbs, limbs);
        MUST(BN_MONT_CTX_set(stock.montgomery[slot][i], &modulus, operand_context()));
    }
}

static void stock_start(void)
{
    for (size_t i = 0; i < 2 && !stock.result[i]; i++) {
        stock.result[i] = operand_new();
        MUST(BN_set_bit(stock.result[i], 64 * MAX_LIMBS));
        for (size_t slot = 0; slot < BATCH; slot++)
            MUST(stock.montgomery[slot][i] = BN_MONT_CTX_new());
    }
}

/* The word loops are hidden, and these two add the least to them. */
static void stock_add(size_t slot)
{
    const BIGNUM a = secret_number(batch[slot].a, secrets.limbs);
    const BIGNUM b = secret_number(batch[slot].b, secrets.limbs);
    MUST(BN_uadd(stock.result[0], &a, &b));
}

static void stock_sub(size_t slot)
{
    const BIGNUM a = secret_number(batch[slot].a, secrets.limbs);
    const BIGNUM b = secret_number(batch[slot].b, secrets.limbs);
    MUST(BN_usub(stock.result[0], &a, &b));
}

/* Where no inverse exists it has still run, and the result is 0, as the kernels' is. */
static void stock_inverse_with(size_t slot, int flags)
{
    const BIGNUM a = trimmed(batch[slot].a, secrets.limbs, flags);
    const BIGNUM b = padded(batch[slot].b, secrets.limbs, flags);
    if (!BN_mod_inverse(stock.result[0], &a, &b, operand_context())) {
        ERR_clear_error();
        BN_zero(stock.result[0]);
    }
}

static void stock_inverse(size_t slot)
{
    stock_inverse_with(slot, BN_FLG_CONSTTIME);
}

static void stock_gcd(size_t slot)
{
    const BIGNUM a = secret_number(batch[slot].a, secrets.limbs);
    const BIGNUM b = secret_number(batch[slot].b, secrets.limbs);
    MUST(BN_gcd(stock.result[0], &a, &b, operand_context()));
}

static void stock_pair(size_t slot)
{
    const struct operands *in = &batch[slot];
    const size_t n = secrets.task.limbs;
    const BIGNUM a[2] = {secret_number(in->a, n), secret_number(in->a + n, n)};
    const BIGNUM m[2] = {secret_number(in->b, n), secret_number(in->b + n, n)};
    BN_MONT_CTX **montgomery = stock.montgomery[slot];
    MUST(BN_mod_exp_mont_consttime_x2(stock.result[0], &a[0], &a[0], &m[0], montgomery[0],
                                      stock.result[1], &a[1], &a[0], &m[1], montgomery[1],
                                      operand_context()));
}

static void stock_single(size_t slot)
{
    const BIGNUM a = secret_number(batch[slot].a, secrets.limbs);
    const BIGNUM exponent = secret_number(batch[slot].a, secrets.task.exponent_bits / 64);
    const BIGNUM m = secret_number(batch[slot].b, secrets.limbs);
    MUST(BN_mod_exp_mont_consttime(stock.result[0], &a, &exponent, &m, operand_context(),
                                   stock.montgomery[slot][0]));
}

/* Unflagged, as in RSA's check of its own result. A flag would make it the job above. */
static void stock_public(size_t slot)
{
    const BIGNUM a = padded(batch[slot].a, secrets.limbs, 0);
    const BIGNUM exponent = padded(&public_exponent, 1, 0);
    const BIGNUM m = padded(batch[slot].b, secrets.limbs, 0);
    MUST(BN_mod_exp_mont(stock.result[0], &a, &exponent, &m, operand_context(),
                         stock.montgomery[slot][0]));
}

/* libcrypto has no constant-time form of this. */
static void stock_double(size_t slot)
{
    const BIGNUM a = padded(batch[slot].a, secrets.limbs, 0);
    const BIGNUM exponent = trimmed(batch[slot].a, secrets.task.exponent_bits / 64, 0);
    const BIGNUM m = padded(batch[slot].b, secrets.limbs, 0);
    MUST(BN_mod_exp2_mont(stock.result[0], &a, &exponent, &a, &exponent, &m, operand_context(),
                          stock.montgomery[slot][0]));
}

static void stock_product(size_t slot)
{
    const BIGNUM a = secret_number(batch[slot].a, secrets.limbs);
    MUST(BN_mod_mul_montgomery(stock.result[0], &a, &a, stock.montgomery[slot][0],
                               operand_context()));
}

static void stock_remainder(size_t slot)
{
    const BIGNUM a = secret_number(batch[slot].a, secrets.limbs);
    stock.remainder = BN_mod_word(&a, TRIAL_DIVISOR);
}

/* Whether one of the last call's results has these low limbs. */
static bool stock_gave(size_t which, const uint64_t *limbs, size_t n)
{
    const BIGNUM *result = stock.result[which];
    for (size_t i = 0; i < n; i++)
        if (limbs[i] != (i < (size_t)result->top ? result->d[i] : 0))
            return false;
    return true;
}

#endif
