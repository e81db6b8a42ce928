/*
 * BN_add, BN_sub, BN_uadd and BN_usub on our kernels, inlined into each entry point.
 *
 * They branch on what stock branches on: signs, lengths, which magnitude is larger, and a
 * difference's leading zeros. If either operand has BN_FLG_CONSTTIME, only the signs are left of
 * that. Whatever allocates or raises an error is left to the library, so the secure heap, static
 * numbers and the error queue behave as they always do.
 */
#ifndef SHIM_HOOKS_ADDSUB_BIGNUM_H
#define SHIM_HOOKS_ADDSUB_BIGNUM_H

#include <limits.h>

#include "hooks/addsub/paths.h"
#include "hooks/addsub/secret.h"
#include "kernels/wipe.h"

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

/* Each length is tested alone, so that nothing here tells which is the longer. */
SHIM_INLINE int has_room_for_both(enum addsub_op op, const BIGNUM *r, const BIGNUM *a,
                                  const BIGNUM *b)
{
    int spare = r->dmax - (op == ADDSUB_ADD);
    return ((spare - a->top) | (spare - b->top)) >= 0;
}

/* One flag is enough: libcrypto flags the nonce, and not the group's order. */
SHIM_INLINE int either_is_secret(const BIGNUM *a, const BIGNUM *b)
{
    return (a->flags | b->flags) & BN_FLG_CONSTTIME;
}

static SHIM_NOINLINE int secret_sum(BIGNUM *r, const BIGNUM *a, const BIGNUM *b,
                                    const struct bn_stock *stock, int neg)
{
    if (!has_room_for_both(ADDSUB_ADD, r, a, b))
        return by_library(r, a, b, stock->call[CALL_UADD], neg);
    secret_add(r, a, b);
    r->neg = neg;
    return 1;
}

SHIM_INLINE int sum(BIGNUM *r, const BIGNUM *a, const BIGNUM *b, const struct bn_stock *stock,
                    int neg)
{
    if (SHIM_UNLIKELY(either_is_secret(a, b)))
        return secret_sum(r, a, b, stock, neg);
    if (SHIM_UNLIKELY(a->top != b->top))
        return a->top < b->top ? magnitudes(ADDSUB_ADD, r, b, a, stock, neg)
                               : magnitudes(ADDSUB_ADD, r, a, b, stock, neg);
    return magnitudes(ADDSUB_ADD, r, a, b, stock, neg);
}

/* |a| - |b| with a's sign, or |b| - |a| with b_neg, whichever is positive. */
SHIM_INLINE int ordered_difference(BIGNUM *r, const BIGNUM *a, const BIGNUM *b,
                                   const struct bn_stock *stock, int b_neg, int a_is_larger)
{
    if (a_is_larger)
        return magnitudes(ADDSUB_SUB, r, a, b, stock, a->neg);
    return magnitudes(ADDSUB_SUB, r, b, a, stock, b_neg);
}

/* `order` has the sign of |a| - |b|. */
SHIM_INLINE int known_difference(BIGNUM *r, const BIGNUM *a, const BIGNUM *b,
                                 const struct bn_stock *stock, int b_neg, int order)
{
    if (order != 0)
        return ordered_difference(r, a, b, stock, b_neg, order > 0);
    r->top = r->neg = 0;
    return 1;
}

/* BN_ucmp leaves limbs in registers, which stock's subtraction would go on to overwrite. */
SHIM_INLINE int stock_order(const BIGNUM *a, const BIGNUM *b, const struct bn_stock *stock)
{
    return (int)wipe_general_registers((uint64_t)stock->compare(a, b));
}

static SHIM_NOINLINE int compared_difference(BIGNUM *r, const BIGNUM *a, const BIGNUM *b,
                                             const struct bn_stock *stock, int b_neg)
{
    return known_difference(r, a, b, stock, b_neg, stock_order(a, b, stock));
}

static SHIM_NOINLINE int secret_difference(BIGNUM *r, const BIGNUM *a, const BIGNUM *b,
                                           const struct bn_stock *stock, int b_neg)
{
    int fits = has_room_for_both(ADDSUB_SUB, r, a, b);
    int order = secret_compare(a, b, fits ? r->dmax : INT_MAX);
    /* The longer is not the larger only if it is untrimmed. Versions differ on what that means. */
    int64_t longer = a->top - b->top, dissent = longer * order - 1;
    int64_t untrimmed = dissent & (longer | -longer);
    __asm__("" : "+r"(untrimmed), "+r"(order));
    if (untrimmed < 0)
        return compared_difference(r, a, b, stock, b_neg);
    if (!fits)
        return known_difference(r, a, b, stock, b_neg, order);
    int b_is_larger = (int)((unsigned)order >> 31), a_is_larger = (int)(-(unsigned)order >> 31);
    __asm__("" : "+r"(a_is_larger), "+r"(b_is_larger));
    r->neg = (a->neg & a_is_larger) | (b_neg & b_is_larger);
    secret_sub(r, a, b, b_is_larger);
    return 1;
}

static SHIM_NOINLINE int secret_unsigned_difference(BIGNUM *r, const BIGNUM *a, const BIGNUM *b)
{
    secret_sub(r, a, b, 0);
    r->neg = 0;
    return 1;
}

/* From BN_secure_new, and no mere temporary of a secure BN_CTX. */
SHIM_INLINE int is_secure_key(const BIGNUM *x)
{
    return !(~x->flags & (BN_FLG_SECURE | BN_FLG_MALLOCED));
}

/*
 * A new EC private key is reduced below the order with no flag but BN_secure_new's, and on
 * brainpoolP384r1 its length then tells of its value. So does its allocated size, which rules out
 * the masked loop, so it keeps stock's subtraction.
 */
static SHIM_NOINLINE int secure_difference(BIGNUM *r, const BIGNUM *a, const BIGNUM *b,
                                           const struct bn_stock *stock, int b_neg)
{
    const int order = stock_order(a, b, stock);
    if (order == 0)
        return known_difference(r, a, b, stock, b_neg, order);
    return order > 0 ? by_library(r, a, b, stock->call[CALL_USUB], a->neg)
                     : by_library(r, b, a, stock->call[CALL_USUB], b_neg);
}

/* In assembly, so that neither limb stays in a register. */
SHIM_INLINE bool is_above(const uint64_t *x, const uint64_t *y)
{
    bool above;
    uint64_t limb;
    __asm__("mov %[x], %[limb]\n"
            "cmp %[y], %[limb]\n"
            "mov $0, %k[limb]"
            : "=@cca"(above), [limb] "=&r"(limb)
            : [x] "m"(*x), [y] "m"(*y));
    return above;
}

SHIM_INLINE int difference(BIGNUM *r, const BIGNUM *a, const BIGNUM *b,
                           const struct bn_stock *stock, int b_neg)
{
    int top = a->top;
    if (SHIM_UNLIKELY((a->flags | b->flags) & (BN_FLG_CONSTTIME | BN_FLG_SECURE))) {
        if (either_is_secret(a, b))
            return secret_difference(r, a, b, stock, b_neg);
        if (is_secure_key(a) || is_secure_key(b))
            return secure_difference(r, a, b, stock, b_neg);
    }
    if (SHIM_UNLIKELY(top != b->top))
        return ordered_difference(r, a, b, stock, b_neg, top > b->top);
    if (SHIM_UNLIKELY(!top))
        return compared_difference(r, a, b, stock, b_neg);
    if (SHIM_LIKELY(is_above(&a->d[top - 1], &b->d[top - 1])))
        return ordered_difference(r, a, b, stock, b_neg, 1);
    if (is_above(&b->d[top - 1], &a->d[top - 1]))
        return ordered_difference(r, a, b, stock, b_neg, 0);
    return compared_difference(r, a, b, stock, b_neg);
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
    if (call == CALL_UADD && has_room_for_both(ADDSUB_ADD, r, a, b))
        return sum(r, a, b, stock, 0);
    if (call == CALL_USUB && has_room(ADDSUB_SUB, r, a->top) && a->top >= b->top)
        return SHIM_UNLIKELY(either_is_secret(a, b)) ? secret_unsigned_difference(r, a, b)
                                                     : magnitudes(ADDSUB_SUB, r, a, b, stock, 0);
    return stock->call[call](r, a, b);
}

#endif
