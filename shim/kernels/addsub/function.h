/*
 * How a function that inlines a kernel is declared, and how it returns. Between them, the two keep
 * limbs and carries from outliving a vector kernel in its registers. The scalar one leaves none.
 */
#ifndef SHIM_KERNELS_ADDSUB_FUNCTION_H
#define SHIM_KERNELS_ADDSUB_FUNCTION_H

#include <stdint.h>

#define KERNEL_PASTE(a, b) a##b
#define KERNEL_NAME(a, b) KERNEL_PASTE(a, b)

#if !defined(KERNEL_EXTENSIONS) || defined(ADDSUB_INTRINSICS)

#define KERNEL_FUNCTION __attribute__((aligned(64))) static
#define KERNEL_RESULT(result) (result)
#define KERNEL_MASK(bits) (bits)

#elif __GNUC__ >= 11 && !defined(__clang__)

/* A short call feels each register that it clears, and only the compiler knows which it used. */
#define KERNEL_FUNCTION                                                                            \
    KERNEL_TARGET __attribute__((aligned(64), zero_call_used_regs("used"))) static
#define KERNEL_RESULT(result) (result)
/* Passes each of AVX-512's masks through the same register. gcc would take all eight in turn. */
#define KERNEL_MASK(bits)                                                                          \
    __extension__({                                                                                \
        register __mmask8 mask_ __asm__("k1") = (bits);                                            \
        __asm__("" : "+k"(mask_));                                                                 \
        mask_;                                                                                     \
    })

#else

#define KERNEL_FUNCTION KERNEL_TARGET __attribute__((aligned(64))) static
#define KERNEL_RESULT(result) wipe_kernel_registers(result)
#define KERNEL_MASK(bits) (bits)

/* The compiler picks the instruction, which for a vector depends on the extension. */
#define WIPE(type, constraint, name)                                                               \
    do {                                                                                           \
        register type zero __asm__(name) = {0};                                                    \
        __asm__ volatile("" : "+" constraint(zero));                                               \
    } while (0)
#define WIPE_FOUR(type, constraint, a, b, c, d)                                                    \
    WIPE(type, constraint, a);                                                                     \
    WIPE(type, constraint, b);                                                                     \
    WIPE(type, constraint, c);                                                                     \
    WIPE(type, constraint, d)

/* No kernel holds enough vectors to reach register 16. */
INLINE uint64_t wipe_kernel_registers(uint64_t result)
{
    __asm__ volatile("" : "+a"(result) : : "memory");
    WIPE_FOUR(uint64_t, "x", "xmm0", "xmm1", "xmm2", "xmm3");
    WIPE_FOUR(uint64_t, "x", "xmm4", "xmm5", "xmm6", "xmm7");
    WIPE_FOUR(uint64_t, "x", "xmm8", "xmm9", "xmm10", "xmm11");
    WIPE_FOUR(uint64_t, "x", "xmm12", "xmm13", "xmm14", "xmm15");
#ifdef KERNEL_HAS_MASKS
    WIPE_FOUR(__mmask16, "k", "k0", "k1", "k2", "k3");
    WIPE_FOUR(__mmask16, "k", "k4", "k5", "k6", "k7");
#endif
    WIPE_FOUR(uint64_t, "r", "rcx", "rdx", "rsi", "rdi");
    WIPE_FOUR(uint64_t, "r", "r8", "r9", "r10", "r11");
    return result;
}

#endif

#endif
