/*
 * Usage: addsub_transcript CASES. Makes seeded BN_* calls and prints all that a caller could see
 * of each, one line a call, to be compared between stock and the shim:
 *
 *   function a b r-afterwards | return value, fields, allocations, error queue
 */
#include <inttypes.h>
#include <openssl/bn.h>
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libcrypto/bignum.h"
#include "random.h"

enum { MAX_LIMBS = 300 };
enum storage { HEAP, SECURE, STATIC };

static int failing;
static unsigned long allocated;

static void *allocate(size_t size, const char *file, int line)
{
    (void)line;
    if (file && strstr(file, "bn_lib")) {
        allocated += size;
        if (failing)
            return NULL;
    }
    return malloc(size);
}

static void *reallocate(void *block, size_t size, const char *file, int line)
{
    (void)file, (void)line;
    return realloc(block, size);
}

static void release(void *block, const char *file, int line)
{
    (void)file, (void)line;
    free(block);
}

static int random_length(void)
{
    static const int limits[] = {3, 10, 20, 70, 140, MAX_LIMBS - 2};
    return random_below(limits[random_below(6)]);
}

/* Exactly `room` limbs are allocated, so that AddressSanitizer sees a step beyond them. */
static BIGNUM *make(int top, int room, const BIGNUM *like)
{
    enum storage storage = random_below(4) ? HEAP : random_below(2) ? SECURE : STATIC;
    BIGNUM *n = storage == SECURE ? BN_secure_new() : BN_new();
    if (!n || (room && !BN_set_bit(n, 64 * room - 1)))
        abort();
    int near = like && random_below(3) == 0, differ_below = near ? random_below(top + 1) : 0;
    for (int i = 0; i < top; i++)
        n->d[i] = near && i >= differ_below && i < like->top ? like->d[i] : random_limb();
    /* libcrypto itself passes numbers with leading zeros, so a few keep theirs. */
    if (top && !n->d[top - 1] && random_below(8))
        n->d[top - 1] = 1;
    n->top = top;
    n->neg = top && random_below(3) == 0;
    n->flags |=
        (storage == STATIC ? BN_FLG_STATIC_DATA : 0) | (random_below(4) ? 0 : BN_FLG_CONSTTIME);
    return n;
}

static void discard(BIGNUM *n)
{
    n->flags &= ~BN_FLG_STATIC_DATA;
    BN_free(n);
}

static void print_number(const BIGNUM *n)
{
    printf(" %s0x0", n->neg ? "-" : "");
    for (int i = n->top; i--;)
        printf("%016" PRIx64, n->d[i]);
}

static void one_case(void)
{
    static const struct {
        const char *name;
        int (*call)(BIGNUM *, const BIGNUM *, const BIGNUM *);
    } calls[] = {{"add", BN_add}, {"sub", BN_sub}, {"uadd", BN_uadd}, {"usub", BN_usub}};
    int which = random_below(4), a_top = random_length();
    int b_top = random_below(2) ? a_top : random_length(), longer = a_top > b_top ? a_top : b_top;
    BIGNUM *own[3];
    own[0] = make(a_top, a_top + random_below(3), NULL);
    own[1] = make(b_top, b_top + random_below(3), own[0]);
    int room = random_below(4) ? longer + random_below(3) : random_below(longer + 1);
    own[2] = make(random_below(room + 1), room, NULL);
    BIGNUM *a = own[0], *b = own[random_below(8) != 0],
           *r = own[random_below(2) ? 2 : random_below(2)];

    printf("%s", calls[which].name);
    print_number(a);
    print_number(b);
    allocated = 0;
    failing = random_below(6) == 0;
    int result = calls[which].call(r, a, b);
    failing = 0;
    print_number(r);
    printf(" | %d allocated=%lu secure=%d", result, allocated,
           r->d && CRYPTO_secure_allocated(r->d));
    for (int i = 0; i < 3; i++) {
        uint64_t digest = 0;
        for (int limb = 0; limb < own[i]->top; limb++)
            digest = digest * 0x100000001b3 + own[i]->d[limb];
        printf(" %d/%d/%d/%x/%" PRIx64, own[i]->top, own[i]->dmax, own[i]->neg, own[i]->flags,
               digest);
        discard(own[i]);
    }
    const char *function;
    int line;
    for (unsigned long code; (code = ERR_get_error_all(NULL, &line, &function, NULL, NULL));)
        printf(" error:%s:%s:%d", ERR_reason_error_string(code), function, line);
    putchar('\n');
}

int main(int argc, char **argv)
{
    /* This fails if anything, the shim's start-up included, has allocated through libcrypto. */
    if (argc != 2 || !CRYPTO_set_mem_functions(allocate, reallocate, release) ||
        !CRYPTO_secure_malloc_init(1 << 16, 16) ||
        !OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CRYPTO_STRINGS, NULL))
        return 3;
    for (long cases = strtol(argv[1], NULL, 10); cases > 0; cases--)
        one_case();
    return 0;
}
