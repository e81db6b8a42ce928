/* Seeded BIGNUM operands, and checks that share no code with the functions being timed. */
#ifndef PROBES_OPERANDS_H
#define PROBES_OPERANDS_H

#include <openssl/bn.h>
#include <stdbool.h>

#include "worker.h"

#define MUST(call) ((call) ? (void)0 : worker_fail("failed: " #call))

static inline BN_CTX *operand_context(void)
{
    static BN_CTX *context;
    if (!context)
        MUST(context = BN_CTX_new());
    return context;
}

static inline BIGNUM *operand_new(void)
{
    BIGNUM *x = BN_new();
    MUST(x);
    return x;
}

/* Sets x to a number of exactly `bits` bits, at most 65,536. */
static inline void operand_random(BIGNUM *x, int bits, uint64_t *state)
{
    unsigned char bytes[8192];
    int length = (bits + 7) / 8;
    MUST(length > 0 && length <= (int)sizeof bytes);
    for (int i = 0; i < length; i++)
        bytes[i] = (unsigned char)worker_random(state);
    bytes[length - 1] = (unsigned char)((bytes[length - 1] | 0x80) >> (8 * length - bits));
    MUST(BN_lebin2bn(bytes, length, x));
}

/* r = gcd(a, b) by Euclid's divisions, so never through BN_gcd. */
static inline void operand_gcd(BIGNUM *r, const BIGNUM *a, const BIGNUM *b)
{
    BIGNUM *other = BN_dup(b), *rest = operand_new();
    MUST(other && BN_copy(r, a));
    while (!BN_is_zero(other)) {
        MUST(BN_mod(rest, r, other, operand_context()));
        BN_swap(r, other);
        BN_swap(other, rest);
    }
    BN_free(other);
    BN_free(rest);
}

/* Whether 0 <= r < m and r a = 1 (mod m). */
static inline bool operand_is_inverse(const BIGNUM *r, const BIGNUM *a, const BIGNUM *m)
{
    BIGNUM *product = operand_new();
    MUST(BN_mod_mul(product, r, a, m, operand_context()));
    bool right = BN_is_one(product) && !BN_is_negative(r) && BN_cmp(r, m) < 0;
    BN_free(product);
    return right;
}

#endif
