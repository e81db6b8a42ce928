/* The hidden functions of small_libcrypto.c, in a source file of their own. */
#include "small_libcrypto.h"

#ifdef SPLIT /* as if the test for an empty operand had moved into the callers */
#define IF_EMPTY __asm__ volatile("ud2")
#else
#define IF_EMPTY return 0
#endif

#define LOOP(name, step)                                                                           \
    uint64_t name(LOOP_ORDER(uint64_t *r, const uint64_t *a, const uint64_t *b, int n))            \
    {                                                                                              \
        uint64_t limb, i = 0;                                                                      \
        if (n <= 0)                                                                                \
            IF_EMPTY;                                                                              \
        __asm__ volatile("clc\n1: mov (%[a],%[i],8), %[limb]\n" step " (%[b],%[i],8), %[limb]\n"   \
                         "mov %[limb], (%[r],%[i],8)\n inc %[i]\n dec %[n]\n jnz 1b\n"             \
                         "sbb %[limb], %[limb]"                                                    \
                         : [limb] "=&a"(limb), [i] "+r"(i), [n] "+r"(n)                            \
                         : [r] "r"(r), [a] "r"(a), [b] "r"(b)                                      \
                         : "cc", "memory");                                                        \
        return limb & 1;                                                                           \
    }
LOOP(add_words, "adc")
LOOP(sub_words, "sbb")

int has_room(const BIGNUM *r, int limbs)
{
    return limbs <= r->dmax;
}
