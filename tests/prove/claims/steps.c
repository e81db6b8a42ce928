/* The steps of the real kernel named by KERNEL_SOURCE, with the carry in as an argument. */
#ifndef KERNEL_SOURCE
#define KERNEL_SOURCE "kernels/addsub/avx512.c"
#endif
#include KERNEL_SOURCE /* NOLINT(bugprone-suspicious-include): its steps are static */

#define STEPS(name, op)                                                                            \
    KERNEL_TARGET uint64_t step_##name(uint64_t *r, const uint64_t *a, const uint64_t *b,          \
                                       uint64_t carry_in)                                          \
    {                                                                                              \
        unsigned carry = (unsigned)carry_in;                                                       \
        store(r, finish(op, begin(op, load(a), load(b)), &carry));                                 \
        return carry;                                                                              \
    }                                                                                              \
    uint64_t chain_##name(uint64_t *r, const uint64_t *a, const uint64_t *b, uint64_t carry,       \
                          size_t n)                                                                \
    {                                                                                              \
        return addsub_chain(op, r, a, b, n, carry);                                                \
    }
STEPS(add, ADDSUB_ADD)
STEPS(sub, ADDSUB_SUB)
