/*
 * BN_add, BN_sub, BN_uadd and BN_usub on our kernels, inlined into each entry point.
 *
 * They branch on what stock branches on: signs, lengths, which magnitude is larger, and a
 * difference's leading zeros. Whatever allocates or raises an error is left to the library, so
 * the secure heap, static numbers and the error queue behave as they always do.
 */
#ifndef SHIM_HOOKS_ADDSUB_BIGNUM_H
#define SHIM_HOOKS_ADDSUB_BIGNUM_H

#include "compiler.h"
#include "kernels/addsub_chain.h"
#include "libcrypto/bignum.h"

enum bn_call { CALL_ADD, CALL_SUB, CALL_UADD, CALL_USUB, CALL_COUNT };

typedef int bn_fn(BIGNUM *r, const BIGNUM *a, const BIGNUM *b);

/* One library's own four functions. */
struct bn_stock {
    bn_fn *call[CALL_COUNT];
};

static struct addsub_plan plan;
static int inline_limbs; /* operands up to this long take addsub_chain */

/* Stock sets the sign even when the operation failed. */
static SHIM_NOINLINE int by_library(BIGNUM *r, const BIGNUM *a, const BIGNUM *b, bn_fn *stock,
                                    int neg)
{
    int ok = stock(r, a, b);
    r->neg = neg;
    return ok;
}

SHIM_INLINE int set_length(enum addsub_op op, BIGNUM *r, uint64_t *d, int top, uint64_t carry)
{
    if (op == ADDSUB_ADD) {
        d[top] = carry;
        top += (int)carry;
    } else {
        while (top && SHIM_UNLIKELY(d[top - 1] == 0))
            top--;
    }
    r->top = top;
    return 1;
}

SHIM_INLINE const struct addsub_kernel *kernel_for(const BIGNUM *r, const BIGNUM *a,
                                                   const BIGNUM *b, size_t n)
{
    size_t from = r == a || r == b ? plan.in_place_from : plan.bignum_from;
    return n >= from ? plan.vector : &addsub_scalar;
}

SHIM_INLINE int equal_lengths(enum addsub_op op, BIGNUM *r, const BIGNUM *a, const BIGNUM *b)
{
    int top = a->top;
    uint64_t carry = kernel_for(r, a, b, top)->limbs[op](r->d, a->d, b->d, top);
    return set_length(op, r, r->d, top, carry);
}

SHIM_INLINE int unequal_lengths(enum addsub_op op, BIGNUM *r, const BIGNUM *a, const BIGNUM *b)
{
    int top = a->top, shared = b->top, rest = top - shared;
    uint64_t carry = shared <= inline_limbs
                         ? addsub_chain(op, r->d, a->d, b->d, shared, 0)
                         : kernel_for(r, a, b, shared)->limbs[op](r->d, a->d, b->d, shared);
    static const uint64_t zeros[ADDSUB_CHAIN_LIMBS];
    uint64_t *to = r->d + shared;
    const uint64_t *from = a->d + shared;
    carry = rest <= inline_limbs ? addsub_chain(op, to, from, zeros, rest, carry)
                                 : kernel_for(r, a, b, rest)->carry[op](to, from, carry, rest);
    return set_length(op, r, r->d, top, carry);
}

/* Kept out of line, so that short operands pay for no saved registers. */
#define OUT_OF_LINE(name, body, op)                                                                \
    static SHIM_NOINLINE int name(BIGNUM *r, const BIGNUM *a, const BIGNUM *b)                     \
    {                                                                                              \
        return body(op, r, a, b);                                                                  \
    }
OUT_OF_LINE(add_equal, equal_lengths, ADDSUB_ADD)
OUT_OF_LINE(sub_equal, equal_lengths, ADDSUB_SUB)
OUT_OF_LINE(add_unequal, unequal_lengths, ADDSUB_ADD)
OUT_OF_LINE(sub_unequal, unequal_lengths, ADDSUB_SUB)

/* |r| = |a| + |b| or |a| - |b|, with the given sign. a is at least as long as b. */
SHIM_INLINE int magnitudes(enum addsub_op op, BIGNUM *r, const BIGNUM *a, const BIGNUM *b,
                           const struct bn_stock *stock, int neg)
{
    int add = op == ADDSUB_ADD, top = a->top;
    if (SHIM_UNLIKELY(add ? r->dmax <= top : r->dmax < top))
        return by_library(r, a, b, stock->call[add ? CALL_UADD : CALL_USUB], neg);
    r->neg = neg;
    if (SHIM_UNLIKELY(top != b->top))
        return add ? add_unequal(r, a, b) : sub_unequal(r, a, b);
    if (top > inline_limbs)
        return add ? add_equal(r, a, b) : sub_equal(r, a, b);
    uint64_t *d = r->d;
    return set_length(op, r, d, top, addsub_chain(op, d, a->d, b->d, (unsigned)top, 0));
}

/* The sign of a - b over n limbs, from all of them: BN_ucmp does so for a BN_FLG_CONSTTIME a. */
static SHIM_NOINLINE int compare_limbs(const uint64_t *a, const uint64_t *b, int n)
{
    uint64_t borrow = 0, differ = 0;
    for (int i = 0; i < n; i++) {
        borrow = (uint64_t)(((unsigned __int128)a[i] - b[i] - borrow) >> 64) & 1;
        differ |= a[i] ^ b[i];
        __asm__("" : "+r"(borrow), "+r"(differ)); /* so that no compiler finds a shortcut */
    }
    return (int)((differ | -differ) >> 63) - 2 * (int)borrow;
}

/* Stops at the first limb that differs, as BN_ucmp does for numbers not marked constant-time. */
SHIM_INLINE int compare_limbs_var(const uint64_t *a, const uint64_t *b, int n)
{
    while (n--)
        if (__builtin_expect(a[n] != b[n], 1))
            return a[n] > b[n] ? 1 : -1;
    return 0;
}

/* r = a + b where the signs differ, b's being b_neg; `order` is that of the magnitudes. */
SHIM_INLINE int difference(BIGNUM *r, const BIGNUM *a, const BIGNUM *b,
                           const struct bn_stock *stock, int b_neg, int order)
{
    if (order == 0) {
        r->top = r->neg = 0;
        return 1;
    }
    return magnitudes(ADDSUB_SUB, r, order > 0 ? a : b, order > 0 ? b : a, stock,
                      order > 0 ? a->neg : b_neg);
}

static SHIM_NOINLINE int secret_difference(BIGNUM *r, const BIGNUM *a, const BIGNUM *b,
                                           const struct bn_stock *stock, int b_neg)
{
    return difference(r, a, b, stock, b_neg, compare_limbs(a->d, b->d, a->top));
}

SHIM_INLINE int sum(BIGNUM *r, const BIGNUM *a, const BIGNUM *b, const struct bn_stock *stock,
                    int neg)
{
    if (SHIM_UNLIKELY(a->top < b->top))
        return magnitudes(ADDSUB_ADD, r, b, a, stock, neg);
    return magnitudes(ADDSUB_ADD, r, a, b, stock, neg);
}

SHIM_INLINE int bn_serve(enum bn_call call, BIGNUM *r, const BIGNUM *a, const BIGNUM *b,
                         const struct bn_stock *stock)
{
    if (call == CALL_UADD || call == CALL_USUB) {
        /* Unlike the signed calls, these leave the sign alone when they fail. */
        int longer = a->top > b->top ? a->top : b->top;
        if (SHIM_UNLIKELY(call == CALL_UADD ? r->dmax <= longer
                                            : r->dmax < a->top || a->top < b->top))
            return stock->call[call](r, a, b);
        return call == CALL_UADD ? sum(r, a, b, stock, 0)
                                 : magnitudes(ADDSUB_SUB, r, a, b, stock, 0);
    }

    /* The hint favours operands of one sign: a sum for BN_add, a difference for BN_sub. */
    if (__builtin_expect((a->neg == b->neg) == (call == CALL_ADD), call == CALL_ADD))
        return sum(r, a, b, stock, a->neg);
    int b_neg = call == CALL_ADD ? b->neg : !b->neg, order = a->top - b->top;
    if (order == 0) {
        if (SHIM_UNLIKELY(a->flags & BN_FLG_CONSTTIME))
            return secret_difference(r, a, b, stock, b_neg);
        order = compare_limbs_var(a->d, b->d, a->top);
    }
    return difference(r, a, b, stock, b_neg, order);
}

#endif
