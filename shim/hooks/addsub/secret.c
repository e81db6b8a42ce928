#include "hooks/addsub/secret.h"

#include "compiler.h"
#include "kernels/wipe.h"

/* So that no compiler turns a mask back into a branch, or ends a loop at a secret length. */
SHIM_INLINE uint64_t opaque(uint64_t value)
{
    __asm__("" : "+r"(value));
    return value;
}

/* All ones if the number's length covers limb i. */
SHIM_INLINE uint64_t covers(const BIGNUM *x, int64_t i)
{
    return opaque((uint64_t)((int64_t)opaque((uint64_t)(i - x->top)) >> 63));
}

SHIM_INLINE uint64_t limb(const BIGNUM *x, int64_t i)
{
    return i < x->dmax ? x->d[i] & covers(x, i) : 0;
}

/* How many limbs to visit: all that are allocated, up to the limit. */
SHIM_INLINE int64_t width(const BIGNUM *a, const BIGNUM *b, int limit)
{
    int allocated = a->dmax > b->dmax ? a->dmax : b->dmax;
    return allocated < limit ? allocated : limit;
}

/* x + y + *carry, or x - y - *carry. The carry is kept as a mask, of all zeros or all ones. */
#define STEP(name, instruction)                                                                    \
    SHIM_INLINE uint64_t name(uint64_t x, uint64_t y, uint64_t *carry)                             \
    {                                                                                              \
        uint64_t mask = *carry;                                                                    \
        __asm__("add %1, %1\n" instruction " %2, %0\n"                                             \
                "sbb %1, %1"                                                                       \
                : "+&r"(x), "+&r"(mask)                                                            \
                : "r"(y)                                                                           \
                : "cc");                                                                           \
        *carry = mask;                                                                             \
        return x;                                                                                  \
    }
STEP(add_step, "adc")
STEP(sub_step, "sbb")

SHIM_INLINE uint64_t nonzero(uint64_t x)
{
    return opaque((uint64_t)((int64_t)(x | -x) >> 63));
}

void secret_add(BIGNUM *r, const BIGNUM *a, const BIGNUM *b)
{
    const BIGNUM x = *a, y = *b;
    /* Untrimmed operands keep their leading zeros, as in stock. */
    const BIGNUM longer = {.top = y.top ^ ((x.top ^ y.top) & (int)covers(&x, y.top))};
    const int64_t n = width(&x, &y, r->dmax - 1);
    uint64_t *d = r->d, carry = 0, beyond = 0;
    for (int64_t i = 0; i < n; i++) {
        d[i] = add_step(limb(&x, i), limb(&y, i), &carry);
        beyond |= d[i] & ~covers(&longer, i);
    }
    d[n] = carry & 1;
    r->top = longer.top + (int)(beyond | (carry & 1));
    wipe_general_registers(0);
}

void secret_sub(BIGNUM *r, const BIGNUM *a, const BIGNUM *b, int swap)
{
    const BIGNUM x = *a, y = *b;
    const int64_t n = width(&x, &y, r->dmax);
    const uint64_t flip = opaque(-(uint64_t)swap); /* ~x - ~y = y - x */
    uint64_t *d = r->d, borrow = 0, top = 0;
    for (int64_t i = 0; i < n; i++) {
        /* BN_usub of a larger number wraps round at the operands' length. */
        uint64_t inside = covers(&x, i) | covers(&y, i);
        d[i] = sub_step(limb(&x, i) ^ flip, limb(&y, i) ^ flip, &borrow) & inside;
        top ^= (top ^ (uint64_t)(i + 1)) & nonzero(d[i]);
    }
    r->top = (int)top;
    wipe_general_registers(0);
}

int secret_compare(const BIGNUM *a, const BIGNUM *b, int limit)
{
    const int64_t n = width(a, b, limit);
    uint64_t borrow = 0, differ = 0;
    for (int64_t i = 0; i < n; i++)
        differ |= sub_step(limb(a, i), limb(b, i), &borrow);
    return (int)wipe_general_registers((nonzero(differ) & 1) | borrow);
}
