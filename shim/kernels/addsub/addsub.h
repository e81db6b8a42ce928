/*
 * Addition and subtraction of numbers held as 64-bit limbs, least significant first.
 *
 * Lengths and addresses are public. Limb values and carries are secret: no branch and no
 * address depends on them. Any length works, 0 too (the pointers may then be NULL), at any
 * 8-byte alignment. r may equal a, b or both, but must not overlap them otherwise. Nothing
 * outside the n limbs is read or written. docs/algorithms.md derives the vector method.
 */
#ifndef SHIM_KERNELS_ADDSUB_H
#define SHIM_KERNELS_ADDSUB_H

#include <stddef.h>
#include <stdint.h>

/* r = a + b, or a - b, modulo 2^(64 n). Returns the carry or borrow, 0 or 1. */
typedef uint64_t addsub_fn(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t n);

/* The same with b = carry, which is 0 or 1: the part of a longer operand that b lacks. */
typedef uint64_t addsub_carry_fn(uint64_t *r, const uint64_t *a, uint64_t carry, size_t n);

enum addsub_op { ADDSUB_ADD, ADDSUB_SUB };

struct addsub_kernel {
    const char *name;
    unsigned needs;            /* a set of enum cpu_feature */
    addsub_fn *limbs[2];       /* indexed by enum addsub_op */
    addsub_carry_fn *carry[2]; /* likewise */
};

extern const struct addsub_kernel addsub_avx512, addsub_avx2, addsub_sse42, addsub_scalar;

/* All kernels, widest first; NULL ends the list. */
extern const struct addsub_kernel *const addsub_kernels[];

/* The vector kernel takes operands of at least this many limbs, and addsub_scalar the rest. */
struct addsub_plan {
    const struct addsub_kernel *vector;
    size_t bignum_from;   /* under BN_add and BN_sub */
    size_t in_place_from; /* there, when the result is an operand, as in r = r + a */
    size_t words_from;    /* under libcrypto's word loops */
};

/* The fastest plan for a CPU with these features, as cpu_features gives them. */
struct addsub_plan addsub_plan_auto(unsigned features);

/* One kernel for every length. */
struct addsub_plan addsub_plan_forced(const struct addsub_kernel *kernel);

#endif
