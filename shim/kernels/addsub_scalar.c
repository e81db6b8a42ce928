/* The kernel for every x86-64 CPU: adc and sbb, eight limbs to a turn of the loop. */
#include "addsub_chain.h"

#define INLINE static inline __attribute__((always_inline))

/* lea and dec leave the carry flag alone. */
#define BLOCKS(step)                                                                               \
    __asm__ volatile("xor %k[c], %k[c]\n"                                                          \
                     "1:\n" ADDSUB_STEPS(step, 8) "lea 64(%[a]), %[a]\n"                           \
                                                  "lea 64(%[b]), %[b]\n"                           \
                                                  "lea 64(%[r]), %[r]\n"                           \
                                                  "dec %[n]\n"                                     \
                                                  "jnz 1b\n"                                       \
                                                  "adc %k[c], %k[c]"                               \
                     : [c] "=&r"(carry), [t] "=&r"(scratch), [r] "+r"(r), [a] "+r"(a),             \
                       [b] "+r"(b), [n] "+r"(blocks)                                               \
                     :                                                                             \
                     : "cc", "memory")

INLINE uint64_t limbs(enum addsub_op op, uint64_t *r, const uint64_t *a, const uint64_t *b,
                      size_t n)
{
    uint64_t carry = 0, scratch;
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
#define KERNEL_TARGET
#include "addsub_define.h"
