/* Straight adc and sbb chains for short operands, for callers to inline. Contract: addsub.h. */
#ifndef SHIM_KERNELS_ADDSUB_CHAIN_H
#define SHIM_KERNELS_ADDSUB_CHAIN_H

#include "addsub.h"

#define ADDSUB_CHAIN_LIMBS 8

/* Stands in for b where only a carry is left to add. */
static const uint64_t addsub_zeros[ADDSUB_CHAIN_LIMBS] __attribute__((unused));

/*
 * `limbs` times: r[i] = a[i] `step` b[i], through the carry flag. The limbs pass through the
 * register that then takes the carry, so none is left behind.
 */
#define ADDSUB_STEPS(step, limbs)                                                                  \
    ".set .Loffset, 0\n"                                                                           \
    ".rept " #limbs "\n"                                                                           \
    "mov .Loffset(%[a]), %[c]\n" step " .Loffset(%[b]), %[c]\n"                                    \
    "mov %[c], .Loffset(%[r])\n"                                                                   \
    ".set .Loffset, .Loffset + 8\n"                                                                \
    ".endr\n"
#define ADDSUB_CARRY_OUT "mov $0, %k[c]\nadc %k[c], %k[c]"

/* neg moves the carry into the flag. */
#define ADDSUB_CHAIN(step, limbs)                                                                  \
    __asm__ volatile("neg %[c]\n" ADDSUB_STEPS(step, limbs) ADDSUB_CARRY_OUT                       \
                     : [c] "+&r"(carry)                                                            \
                     : [r] "r"(r), [a] "r"(a), [b] "r"(b)                                          \
                     : "cc", "memory")

/* As an expression: `limbs` limbs, a literal, with no carry in. Its value is the carry out. */
#define ADDSUB_FIXED(op, result, left, right, limbs)                                               \
    __extension__({                                                                                \
        uint64_t carry_;                                                                           \
        if ((op) == ADDSUB_ADD)                                                                    \
            ADDSUB_FRESH("adc", result, left, right, limbs);                                       \
        else                                                                                       \
            ADDSUB_FRESH("sbb", result, left, right, limbs);                                       \
        carry_;                                                                                    \
    })
#define ADDSUB_FRESH(step, result, left, right, limbs)                                             \
    __asm__ volatile("xor %k[c], %k[c]\n" ADDSUB_STEPS(step, limbs) ADDSUB_CARRY_OUT               \
                     : [c] "=&r"(carry_)                                                           \
                     : [r] "r"(result), [a] "r"(left), [b] "r"(right)                              \
                     : "cc", "memory")

#define ADDSUB_CHAIN_CASE(limbs)                                                                   \
    case limbs:                                                                                    \
        if (op == ADDSUB_ADD)                                                                      \
            ADDSUB_CHAIN("adc", limbs);                                                            \
        else                                                                                       \
            ADDSUB_CHAIN("sbb", limbs);                                                            \
        return carry

/*
 * n is at most ADDSUB_CHAIN_LIMBS. Each length has code of its own, so no address waits for n,
 * which in r = r + a comes from the carry of the call before.
 */
static inline __attribute__((always_inline)) uint64_t addsub_chain(enum addsub_op op, uint64_t *r,
                                                                   const uint64_t *a,
                                                                   const uint64_t *b, size_t n,
                                                                   uint64_t carry)
{
    switch (n) {
    case 0:
        return carry;
        ADDSUB_CHAIN_CASE(1);
        ADDSUB_CHAIN_CASE(2);
        ADDSUB_CHAIN_CASE(3);
        ADDSUB_CHAIN_CASE(4);
        ADDSUB_CHAIN_CASE(5);
        ADDSUB_CHAIN_CASE(6);
        ADDSUB_CHAIN_CASE(7);
        ADDSUB_CHAIN_CASE(8);
    default:
        __builtin_unreachable();
    }
}

#endif
