/*
 * Ends a kernel's source file: makes `addsub_<KERNEL>` from its inline `limbs` and `carry_only`.
 * The file defines KERNEL and KERNEL_NEEDS (CPU features), and includes intrinsics.h if it uses
 * vectors.
 */
#include "../cpu.h"
#include "addsub.h"
#include "function.h"

#define KERNEL_QUOTE(name) #name
#define KERNEL_STRING(name) KERNEL_QUOTE(name)

#define KERNEL_ENTRY(suffix, body, op, third)                                                      \
    KERNEL_FUNCTION uint64_t KERNEL_NAME(KERNEL, suffix)(uint64_t * r, const uint64_t *a, third b, \
                                                         size_t n)                                 \
    {                                                                                              \
        return KERNEL_RESULT(body(op, r, a, b, n));                                                \
    }

KERNEL_ENTRY(_add, limbs, ADDSUB_ADD, const uint64_t *)
KERNEL_ENTRY(_sub, limbs, ADDSUB_SUB, const uint64_t *)
KERNEL_ENTRY(_add_carry, carry_only, ADDSUB_ADD, uint64_t)
KERNEL_ENTRY(_sub_borrow, carry_only, ADDSUB_SUB, uint64_t)

const struct addsub_kernel KERNEL_NAME(addsub_, KERNEL) = {
    KERNEL_STRING(KERNEL),
    KERNEL_NEEDS,
    {KERNEL_NAME(KERNEL, _add), KERNEL_NAME(KERNEL, _sub)},
    {KERNEL_NAME(KERNEL, _add_carry), KERNEL_NAME(KERNEL, _sub_borrow)},
};
