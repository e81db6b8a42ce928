#include "remainder.h"

#include "../limbs.h"

enum { SHORT_LIMBS = 8 }; /* below it, three more weights cost more than they save */

struct divisor {
    uint64_t value, reciprocal;
};

/* Congruent to x, and below 2d: the quotient's estimate is right, or one too small. */
static inline uint64_t shrink(uint64_t x, struct divisor d)
{
    return x - (uint64_t)((limb_pair)x * d.reciprocal >> 64) * d.value;
}

static inline uint64_t reduce(uint64_t x, struct divisor d)
{
    uint64_t rest = shrink(x, d);
    return rest - (d.value & ~limb_less_mask(rest, d.value));
}

struct sum {
    uint64_t low, high;
};

/* Unlike 128-bit C, this leaves the compiler nothing to spill and no carry to branch on. */
static inline struct sum add_product(struct sum sum, uint64_t x, uint64_t y)
{
    uint64_t high;
    __asm__("mul %[y]\n\tadd %%rax, %[low]\n\tadc %%rdx, %[high]"
            : "+&a"(x), "=&d"(high), [low] "+&r"(sum.low), [high] "+&r"(sum.high)
            : [y] "r"(y)
            : "cc");
    return sum;
}

/* `top` stays congruent to the limbs read so far. bk is congruent to 2^(64k), and below 2d. */
uint64_t remainder_by(const uint64_t *x, size_t n, uint32_t divisor)
{
    const struct divisor d = {divisor, UINT64_MAX / divisor};
    if (n == 1)
        return reduce(x[0], d);
    const uint64_t b1 = UINT64_MAX % divisor + 1, b2 = shrink(b1 * b1, d);
    n -= 2;
    struct sum top = {x[n], x[n + 1]};
    for (size_t singles = n < SHORT_LIMBS ? n : n % 4; singles > 0; singles--) {
        n--;
        top = add_product(add_product((struct sum){x[n], 0}, top.low, b1), top.high, b2);
    }
    if (n) {
        const uint64_t b3 = shrink(b1 * b2, d), b4 = shrink(b2 * b2, d), b5 = shrink(b2 * b3, d);
        do {
            n -= 4;
            struct sum next = add_product((struct sum){x[n], 0}, x[n + 1], b1);
            next = add_product(add_product(next, x[n + 2], b2), x[n + 3], b3);
            top = add_product(add_product(next, top.low, b4), top.high, b5);
        } while (n);
    }
    return reduce(shrink(top.high, d) * b1 + shrink(top.low, d), d);
}
