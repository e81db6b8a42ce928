/*
 * Defines the paths for any length, with the kernel that was included before. Inlining it saves as
 * much time as wiping its registers takes.
 */
#include "hooks/addsub/paths.h"

#define VECTOR_PATHS(name, op)                                                                     \
    KERNEL_FUNCTION int KERNEL_NAME(KERNEL, _equal_##name)(BIGNUM * r, const BIGNUM *a,            \
                                                           const BIGNUM *b, size_t n)              \
    {                                                                                              \
        uint64_t *d = r->d;                                                                        \
        return (int)KERNEL_RESULT(set_length(op, r, d, n, limbs(op, d, a->d, b->d, n)));           \
    }                                                                                              \
    KERNEL_FUNCTION int KERNEL_NAME(KERNEL, _unequal_##name)(BIGNUM * r, const BIGNUM *a,          \
                                                             const BIGNUM *b, size_t n)            \
    {                                                                                              \
        uint64_t *d = r->d, carry = limbs(op, d, a->d, b->d, n);                                   \
        const size_t top = a->top;                                                                 \
        carry = carry_only(op, d + n, a->d + n, carry, top - n);                                   \
        return (int)KERNEL_RESULT(set_length(op, r, d, top, carry));                               \
    }
VECTOR_PATHS(add, ADDSUB_ADD)
VECTOR_PATHS(sub, ADDSUB_SUB)

const struct any_paths KERNEL_NAME(KERNEL, _paths) = {
    {KERNEL_NAME(KERNEL, _equal_add), KERNEL_NAME(KERNEL, _equal_sub)},
    {KERNEL_NAME(KERNEL, _unequal_add), KERNEL_NAME(KERNEL, _unequal_sub)},
};
