/*
 * BN_add, BN_sub, BN_uadd and BN_usub on our kernels, inlined into each entry point.
 *
 * They branch on what stock branches on: signs, lengths, which magnitude is larger, and a
 * difference's leading zeros. Whatever allocates or raises an error is left to the library, so
 * the secure heap, static numbers and the error queue behave as they always do.
 */
#ifndef SHIM_HOOKS_ADDSUB_BIGNUM_H
#define SHIM_HOOKS_ADDSUB_BIGNUM_H

#include "hooks/addsub_paths.h"

enum bn_call { CALL_ADD, CALL_SUB, CALL_UADD, CALL_USUB, CALL_COUNT };

typedef int bn_fn(BIGNUM *r, const BIGNUM *a, const BIGNUM *b);

/* One library's own functions. */
struct bn_stock {
    bn_fn *call[CALL_COUNT];
    int (*compare)(const BIGNUM *a, const BIGNUM *b); /* BN_ucmp */
};

/* Stock's signed calls set the sign even when they fail. */
static SHIM_NOINLINE int by_library(BIGNUM *r, const BIGNUM *a, const BIGNUM *b, bn_fn *stock,
                                    int neg)
{
    int ok = stock(r, a, b);
    r->neg = neg;
    return ok;
}

/* Whether r holds the result for a longer operand of `top` limbs; a sum needs one more. */
SHIM_INLINE int has_room(enum addsub_op op, const BIGNUM *r, int top)
{
    return op == ADDSUB_ADD ? r->dmax > top : r->dmax >= top;
}

/* |r| = |a| + |b| or |a| - |b|, with the given sign. a is at least as long as b. */
SHIM_INLINE int magnitudes(enum addsub_op op, BIGNUM *r, const BIGNUM *a, const BIGNUM *b,
                           const struct bn_stock *stock, int neg)
{
    int add = op == ADDSUB_ADD, top = a->top;
    if (SHIM_UNLIKELY(!has_room(op, r, top)))
        return by_library(r, a, b, stock->call[add ? CALL_UADD : CALL_USUB], neg);
    r->neg = neg;
    if (SHIM_UNLIKELY(top != b->top))
        return add ? paths_add_unequal(r, a, b) : paths_sub_unequal(r, a, b);
    return take_path(op, r, a, b, (unsigned)top);
}

SHIM_INLINE int sum(BIGNUM *r, const BIGNUM *a, const BIGNUM *b, const struct bn_stock *stock,
                    int neg)
{
    if (SHIM_UNLIKELY(a->top < b->top))
        return magnitudes(ADDSUB_ADD, r, b, a, stock, neg);
    return magnitudes(ADDSUB_ADD, r, a, b, stock, neg);
}

/* The sign of a - b over n limbs, from all of them. */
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

SHIM_INLINE int either_is_secret(const BIGNUM *a, const BIGNUM *b)
{
    return (a->flags | b->flags) & BN_FLG_CONSTTIME;
}

/* |a| - |b| with a's sign, or |b| - |a| with b_neg, whichever is positive. */
SHIM_INLINE int ordered_difference(BIGNUM *r, const BIGNUM *a, const BIGNUM *b,
                                   const struct bn_stock *stock, int b_neg, int a_is_larger)
{
    if (a_is_larger)
        return magnitudes(ADDSUB_SUB, r, a, b, stock, a->neg);
    return magnitudes(ADDSUB_SUB, r, b, a, stock, b_neg);
}

/* Versions differ in how they compare secrets of unequal length, so the library does that. */
static SHIM_NOINLINE int compared_difference(BIGNUM *r, const BIGNUM *a, const BIGNUM *b,
                                             const struct bn_stock *stock, int b_neg)
{
    int order = either_is_secret(a, b) && a->top == b->top ? compare_limbs(a->d, b->d, a->top)
                                                           : stock->compare(a, b);
    if (order != 0)
        return ordered_difference(r, a, b, stock, b_neg, order > 0);
    r->top = r->neg = 0;
    return 1;
}

SHIM_INLINE int difference(BIGNUM *r, const BIGNUM *a, const BIGNUM *b,
                           const struct bn_stock *stock, int b_neg)
{
    int top = a->top;
    if (SHIM_UNLIKELY(either_is_secret(a, b)))
        return compared_difference(r, a, b, stock, b_neg);
    if (SHIM_UNLIKELY(top != b->top))
        return ordered_difference(r, a, b, stock, b_neg, top > b->top);
    if (SHIM_UNLIKELY(!top || a->d[top - 1] == b->d[top - 1]))
        return compared_difference(r, a, b, stock, b_neg);
    return ordered_difference(r, a, b, stock, b_neg, a->d[top - 1] > b->d[top - 1]);
}

/* The less common halves stay out of line, so that the common ones save no registers. */
static SHIM_NOINLINE int add_opposite_signs(BIGNUM *r, const BIGNUM *a, const BIGNUM *b,
                                            const struct bn_stock *stock)
{
    return difference(r, a, b, stock, b->neg);
}

static SHIM_NOINLINE int sub_opposite_signs(BIGNUM *r, const BIGNUM *a, const BIGNUM *b,
                                            const struct bn_stock *stock)
{
    return sum(r, a, b, stock, a->neg);
}

SHIM_INLINE int bn_serve(enum bn_call call, BIGNUM *r, const BIGNUM *a, const BIGNUM *b,
                         const struct bn_stock *stock)
{
    if (call == CALL_ADD)
        return SHIM_UNLIKELY(a->neg != b->neg) ? add_opposite_signs(r, a, b, stock)
                                               : sum(r, a, b, stock, a->neg);
    if (call == CALL_SUB)
        return SHIM_UNLIKELY(a->neg != b->neg) ? sub_opposite_signs(r, a, b, stock)
                                               : difference(r, a, b, stock, !b->neg);

    /* The unsigned calls leave the sign alone when they fail, so stock gets them as they are. */
    if (call == CALL_UADD && has_room(ADDSUB_ADD, r, a->top > b->top ? a->top : b->top))
        return sum(r, a, b, stock, 0);
    if (call == CALL_USUB && has_room(ADDSUB_SUB, r, a->top) && a->top >= b->top)
        return magnitudes(ADDSUB_SUB, r, a, b, stock, 0);
    return stock->call[call](r, a, b);
}

#endif
