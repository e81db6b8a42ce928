/* The kernel for every x86-64 CPU: adc and sbb, eight limbs to a turn of the loop. */
#include "chain.h"

#define INLINE static inline __attribute__((always_inline))

/* lea and dec leave the carry flag alone. */
#define NEXT_BLOCK                                                                                 \
    "lea 64(%[a]), %[a]\n"                                                                         \
    "lea 64(%[b]), %[b]\n"                                                                         \
    "lea 64(%[r]), %[r]\n"                                                                         \
    "dec %[n]\n"                                                                                   \
    "jnz 1b\n"

#define BLOCKS(step)                                                                               \
    __asm__ volatile("xor %k[c], %k[c]\n"                                                          \
                     "1:\n" ADDSUB_STEPS(step, 8) NEXT_BLOCK ADDSUB_CARRY_OUT                      \
                     : [c] "=&r"(carry), [r] "+r"(r), [a] "+r"(a), [b] "+r"(b), [n] "+r"(blocks)   \
                     :                                                                             \
                     : "cc", "memory")

/*
 * The same, with the stores a block behind the loads. malloc tends to put a long r a few bytes
 * past a and b modulo 4096, and the CPU then makes each load wait for the store before it.
 * The loop leaves n at zero, ready to take the carry.
 */
enum { LAGGING_FROM = 128 };

/* clang-format off */
#define EACH_LIMB(X, step) \
    X(step, 0) X(step, 8) X(step, 16) X(step, 24) X(step, 32) X(step, 40) X(step, 48) X(step, 56)
#define COMPUTE(step, at, ahead) \
    "mov " #ahead "+" #at "(%[a]), %[t" #at "]\n" step " " #ahead "+" #at "(%[b]), %[t" #at "]\n"
#define STORE(step, at) "mov %[t" #at "], " #at "(%[r])\n"
#define FIRST(step, at) COMPUTE(step, at, 0)
#define STORE_AND_NEXT(step, at) STORE(step, at) COMPUTE(step, at, 64)
#define CLEAR(step, at) "xor %k[t" #at "], %k[t" #at "]\n"
#define REGISTER(step, at) [t##at] "=&r"(held[(at) / 8]),
#define LAGGING_BLOCKS(step) \
    __asm__ volatile("xor %k[t0], %k[t0]\n" EACH_LIMB(FIRST, step) \
                     "1:\n" EACH_LIMB(STORE_AND_NEXT, step) NEXT_BLOCK \
                     EACH_LIMB(STORE, step) "adc %k[n], %k[n]\n" EACH_LIMB(CLEAR, step) \
                     : EACH_LIMB(REGISTER, step) \
                       [r] "+r"(r), [a] "+r"(a), [b] "+r"(b), [n] "+r"(turns) \
                     : \
                     : "cc", "memory")
/* clang-format on */

INLINE uint64_t long_limbs(enum addsub_op op, uint64_t *r, const uint64_t *a, const uint64_t *b,
                           size_t n)
{
    uint64_t held[8], turns = n / 8 - 1;
    if (op == ADDSUB_ADD)
        LAGGING_BLOCKS("adc");
    else
        LAGGING_BLOCKS("sbb");
    return addsub_chain(op, r + 8, a + 8, b + 8, n % 8, turns);
}

/* Out of line, so that short calls save no registers. */
#define LONG_ENTRY(name, op)                                                                       \
    __attribute__((noinline)) static uint64_t name(uint64_t *r, const uint64_t *a,                 \
                                                   const uint64_t *b, size_t n)                    \
    {                                                                                              \
        return long_limbs(op, r, a, b, n);                                                         \
    }
LONG_ENTRY(scalar_add_long, ADDSUB_ADD)
LONG_ENTRY(scalar_sub_long, ADDSUB_SUB)

INLINE uint64_t limbs(enum addsub_op op, uint64_t *r, const uint64_t *a, const uint64_t *b,
                      size_t n)
{
    if (n >= LAGGING_FROM)
        return op == ADDSUB_ADD ? scalar_add_long(r, a, b, n) : scalar_sub_long(r, a, b, n);
    uint64_t carry = 0;
    size_t blocks = n / 8;
    if (blocks && op == ADDSUB_ADD)
        BLOCKS("adc");
    if (blocks && op == ADDSUB_SUB)
        BLOCKS("sbb");
    return n % 8 ? addsub_chain(op, r, a, b, n % 8, carry) : carry;
}

INLINE uint64_t carry_only(enum addsub_op op, uint64_t *r, const uint64_t *a, uint64_t carry,
                           size_t n)
{
    for (; n > ADDSUB_CHAIN_LIMBS; n -= ADDSUB_CHAIN_LIMBS) {
        carry = addsub_chain(op, r, a, addsub_zeros, ADDSUB_CHAIN_LIMBS, carry);
        r += ADDSUB_CHAIN_LIMBS;
        a += ADDSUB_CHAIN_LIMBS;
    }
    return addsub_chain(op, r, a, addsub_zeros, n, carry);
}

#define KERNEL scalar
#define KERNEL_NEEDS 0
#include "define.h"
