/*
 * With small_loops.c, as much of a libcrypto as add/sub needs, for numbers that are not negative.
 * It says nothing of its compiler flags. DEBUGGED makes it keep the flag of a build with BN_DEBUG,
 * and ROOM_INLINED makes its sums look at `dmax` themselves.
 */
#include <stdio.h>
#include <stdlib.h>

#include "small_libcrypto.h"

#ifdef ROOM_INLINED
#define has_room(r, limbs) ((limbs) <= (r)->dmax)
#endif

const char *OpenSSL_version(int what)
{
    return what ? "compiler: cc" : "OpenSSL 3.9.0 1 Jan 2030";
}

unsigned long OpenSSL_version_num(void)
{
    return 0x30900000;
}

BIGNUM *BN_new(void)
{
    return calloc(1, sizeof(BIGNUM));
}

void BN_set_flags(BIGNUM *n, int flags)
{
    n->flags |= flags;
}

void BN_zero_ex(BIGNUM *n)
{
    n->top = n->neg = 0;
#ifdef DEBUGGED
    n->flags &= ~0x10000;
#endif
}

int BN_is_zero(const BIGNUM *n)
{
    return n->top == 0;
}

void BN_set_negative(BIGNUM *n, int neg)
{
    n->neg = neg;
}

int BN_num_bits(const BIGNUM *n)
{
    return n->top ? 64 * n->top - __builtin_clzll(n->d[n->top - 1]) : 0;
}

int BN_set_word(BIGNUM *n, uint64_t word)
{
    n->d[0] = word;
    n->top = word != 0;
    n->neg = 0;
    return 1;
}

/* a is the longer. */
#define UNSIGNED(name, loop, step)                                                                 \
    int name(BIGNUM *r, const BIGNUM *a, const BIGNUM *b)                                          \
    {                                                                                              \
        if (!has_room(r, a->top + 1))                                                              \
            abort();                                                                               \
        uint64_t *to = r->d;                                                                       \
        const uint64_t *from = a->d;                                                               \
        uint64_t carry = loop(LOOP_ORDER(to, from, b->d, b->top));                                 \
        for (int i = b->top; i < a->top; i++)                                                      \
            carry = step(from[i], carry, &to[i]);                                                  \
        to[a->top] = carry;                                                                        \
        r->top = a->top + (int)carry;                                                              \
        return 1;                                                                                  \
    }
UNSIGNED(BN_uadd, add_words, __builtin_add_overflow)
UNSIGNED(BN_usub, sub_words, __builtin_sub_overflow)

int BN_add(BIGNUM *r, const BIGNUM *a, const BIGNUM *b)
{
    return !a->neg && !b->neg && BN_uadd(r, a, b);
}

int BN_sub(BIGNUM *r, const BIGNUM *a, const BIGNUM *b)
{
    return !a->neg && !b->neg && BN_usub(r, a, b);
}

/* As multiplication does, it calls the loops in a row, with much to keep across each call. */
__attribute__((noinline)) static uint64_t mix(uint64_t *x, uint64_t *y, uint64_t *z, int n)
{
    uint64_t carries = add_words(LOOP_ORDER(x, y, z, n));
    carries += 2 * sub_words(LOOP_ORDER(y, z, x, n));
    carries += 4 * add_words(LOOP_ORDER(x, x, y, n));
    return carries + x[n - 1] + y[n - 1];
}

int plugin_work(void)
{
    uint64_t limbs[4][41], digest = 0;
    for (int i = 0; i < 4 * 41; i++)
        limbs[i / 41][i % 41] = 0x9e3779b97f4a7c15 * (i + 1);
    for (volatile int n = 1; n < 40; n++)
        digest = 31 * digest + mix(limbs[n % 3], limbs[(n + 1) % 3], limbs[(n + 2) % 3], n);
    BIGNUM a = {limbs[0], 9, 41, 0, 0}, b = {limbs[1], 4, 41, 0, 0}, r = {limbs[3], 0, 41, 0, 0};
    BN_add(&r, &a, &b);
    return printf("%lx %lx\n", digest, r.d[3]);
}
