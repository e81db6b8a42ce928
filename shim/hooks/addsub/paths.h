/*
 * The code that serves each operand length, chosen once, so that a call costs one jump.
 *
 * At RSA's lengths a call's overhead matters as much as its arithmetic. So the common lengths
 * have paths of their own, with the kernel inlined and no loop.
 */
#ifndef SHIM_HOOKS_ADDSUB_PATHS_H
#define SHIM_HOOKS_ADDSUB_PATHS_H

#include <stdbool.h>

#include "compiler.h"
#include "kernels/addsub/addsub.h"
#include "libcrypto/bignum.h"

/* Sets r's limbs and length to |a| + |b| or |a| - |b|, both n limbs long. r has room. Returns 1. */
typedef int bignum_path(BIGNUM *r, const BIGNUM *a, const BIGNUM *b, size_t n);

/* The last entry of a table serves every length from there up. */
enum { LAST_PATH = 128 };

/* Indexed by enum addsub_op, then by length. */
struct paths {
    bignum_path *apart[2][LAST_PATH + 1];
    bignum_path *in_place[2][LAST_PATH + 1]; /* the result is one of the operands */
    addsub_fn *words[2][LAST_PATH + 1];
};
extern struct paths paths __attribute__((visibility("hidden")));

/* Fills the tables. */
void paths_choose(struct addsub_plan plan);

/* As a bignum_path, where a is longer than b. */
int paths_add_unequal(BIGNUM *r, const BIGNUM *a, const BIGNUM *b);
int paths_sub_unequal(BIGNUM *r, const BIGNUM *a, const BIGNUM *b);

/* A row of paths for one length; n = 0 ends a list. */
struct fixed_path {
    size_t n;
    bignum_path *bignum[2];
    addsub_fn *words[2];
};
extern const struct fixed_path scalar_fixed_paths[], avx512_fixed_paths[];

/* A kernel's paths for any length. The unequal ones, for vectors only, take the shorter b's. */
struct any_paths {
    bignum_path *equal[2], *unequal[2];
};
extern const struct any_paths avx512_paths, avx2_paths, sse42_paths;

SHIM_INLINE size_t path_index(size_t n)
{
    if (SHIM_UNLIKELY(n > LAST_PATH)) {
        n = LAST_PATH;
        __asm__("" : "+r"(n)); /* a branch is two instructions fewer than a conditional move */
    }
    return n;
}

SHIM_INLINE int take_path(enum addsub_op op, BIGNUM *r, const BIGNUM *a, const BIGNUM *b, size_t n)
{
    if (SHIM_UNLIKELY(r == a || r == b))
        return paths.in_place[op][path_index(n)](r, a, b, n);
    return paths.apart[op][path_index(n)](r, a, b, n);
}

/* In assembly, so that the limb enters no register. */
SHIM_INLINE bool is_zero(const uint64_t *limb)
{
    bool zero;
    __asm__("cmpq $0, %1" : "=@ccz"(zero) : "m"(*limb));
    return zero;
}

/* Ends a bignum_path whose n limbs are in d. A difference's length is public, as in stock. */
SHIM_INLINE int set_length(enum addsub_op op, BIGNUM *r, uint64_t *d, size_t n, uint64_t carry)
{
    if (op == ADDSUB_ADD) {
        d[n] = carry;
        n += carry;
    } else {
        while (n && SHIM_UNLIKELY(is_zero(&d[n - 1])))
            n--;
    }
    r->top = (int)n;
    return 1;
}

/* Defines both kinds of path from an inline `body(op, r, a, b, n)`. It needs function.h. */
#define PATH(name, body, op, length)                                                               \
    KERNEL_FUNCTION int bignum_##name(BIGNUM *r, const BIGNUM *a, const BIGNUM *b, size_t n)       \
    {                                                                                              \
        uint64_t *d = r->d;                                                                        \
        (void)n;                                                                                   \
        return (int)KERNEL_RESULT(set_length(op, r, d, length, body(op, d, a->d, b->d, length)));  \
    }                                                                                              \
    KERNEL_FUNCTION uint64_t words_##name(uint64_t *r, const uint64_t *a, const uint64_t *b,       \
                                          size_t n)                                                \
    {                                                                                              \
        (void)n;                                                                                   \
        return KERNEL_RESULT(body(op, r, a, b, length));                                           \
    }
#define PATHS(body, length)                                                                        \
    PATH(add_##length, body, ADDSUB_ADD, length)                                                   \
    PATH(sub_##length, body, ADDSUB_SUB, length)
#define PATH_ROW(length)                                                                           \
    {length, {bignum_add_##length, bignum_sub_##length}, {words_add_##length, words_sub_##length}},

#endif
