#include "hooks/inverse/remainder.h"

#include "kernels/limbs.h"
#include "kernels/modexp/remainder.h"
#include "report/count.h"

/* libcrypto divides limb by limb too, so this reveals no more. Its primes are all short. */
static uint64_t wide_remainder_var(const BIGNUM *a, uint64_t divisor)
{
    uint64_t rest = 0;
    for (int i = a->top - 1; i >= 0; i--)
        rest = (uint64_t)(((limb_pair)rest << 64 | a->d[i]) % divisor);
    return rest;
}

uint64_t remainder_serve(const BIGNUM *a, uint64_t divisor)
{
    if (divisor == 0)
        return UINT64_MAX;
    if (divisor > REMAINDER_MAX_DIVISOR || a->top == 0)
        return wide_remainder_var(a, divisor);
    count(COUNT_REMAINDER_CALLS);
    return remainder_by(a->d, (size_t)a->top, (uint32_t)divisor);
}
