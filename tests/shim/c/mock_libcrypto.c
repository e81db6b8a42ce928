/*
 * A library that looks like a libcrypto but that the shim must not work in. VERSION and NUMBER
 * say what it claims to be. Its BIGNUM has OpenSSL's fields with dmax and neg swapped, and its
 * BN_add answers 42, so a caller can tell who served it.
 */
#include <stdint.h>
#include <stdlib.h>

#ifndef VERSION
#define VERSION "OpenSSL 3.9.0 1 Jan 2030"
#define NUMBER 0x30900000
#endif

typedef struct {
    uint64_t *d;
    int top, neg, dmax, flags;
} BIGNUM;

const char *OpenSSL_version(int what)
{
    return what ? "" : VERSION;
}

unsigned long OpenSSL_version_num(void)
{
    return NUMBER;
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
    (void)n, (void)word;
    return 0;
}

int BN_add(BIGNUM *r, const BIGNUM *a, const BIGNUM *b)
{
    (void)r, (void)a, (void)b;
    return 42;
}
