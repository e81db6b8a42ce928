#include "hooks/inverse/remainder.h"

#include "kernels/modexp/remainder.h"
#include "kernels/wipe.h"
#include "report/count.h"

/*
 * libcrypto divides limb by limb too, so this reveals no more. Its primes are all short. In C, the
 * compiler's helper would leave limbs on the stack.
 */
static uint64_t wide_remainder_var(const BIGNUM *a, uint64_t divisor)
{
    uint64_t rest = 0;
    for (int i = a->top - 1; i >= 0; i--) {
        uint64_t limb = a->d[i];
        __asm__("div %2" : "+d"(rest), "+a"(limb) : "r"(divisor) : "cc");
    }
    return rest;
}

static uint64_t remainder_of(const BIGNUM *a, uint64_t divisor)
{
    if (divisor == 0)
        return UINT64_MAX;
    if (divisor > REMAINDER_MAX_DIVISOR || a->top == 0)
        return wide_remainder_var(a, divisor);
    count(COUNT_REMAINDER_CALLS);
    return remainder_by(a->d, (size_t)a->top, (uint32_t)divisor);
}

uint64_t remainder_serve(const BIGNUM *a, uint64_t divisor)
{
    return wipe_general_registers(remainder_of(a, divisor));
}
