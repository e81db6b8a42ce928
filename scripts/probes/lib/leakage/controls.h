/* The cases "leaky KIND BITS" and "clock KIND BITS". */
#ifndef PROBES_LEAKAGE_CONTROLS_H
#define PROBES_LEAKAGE_CONTROLS_H

#include <math.h>

#include "kernels.h"

/* A subtle control: the scalar kernel, then one branch on its carry out. */
static void call_one_branch_var(size_t slot)
{
    if (addsub_scalar.limbs[ADDSUB_ADD](result, batch[slot].a, batch[slot].b, secrets.limbs))
        __asm__ volatile("nop");
}

/* A gross control: libcrypto's variable-time Euclid. */
static void call_stock_inverse_var(size_t slot)
{
    stock_inverse_with(slot, 0);
}

/*
 * The CPU by itself. A chain of multiplies that never meets the secret takes 6 cycles a pass, and
 * the vector work on the secret fits beside it. So only the length of a cycle can differ.
 */
#define DEFINE_PACED(extension, vector, exclusive_or, mm)                                          \
    static __attribute__((target(#extension))) void call_paced_##extension(size_t slot)            \
    {                                                                                              \
        const vector *a = (const vector *)batch[slot].a;                                           \
        uint64_t chain = 3, passes = 1024;                                                         \
        __asm__ volatile("1:\n\t"                                                                  \
                         ".irp op," exclusive_or ",vpaddq\n\t"                                     \
                         "\\op %2, %3, %%" mm "0\n\t"                                              \
                         "\\op %4, %5, %%" mm "1\n\t"                                              \
                         "\\op %2, %5, %%" mm "2\n\t"                                              \
                         "\\op %3, %4, %%" mm "3\n\t"                                              \
                         "imul %0, %0\n\t"                                                         \
                         ".endr\n\t"                                                               \
                         "dec %1\n\t"                                                              \
                         "jnz 1b"                                                                  \
                         : "+r"(chain), "+r"(passes)                                               \
                         : "v"(a[0]), "v"(a[1]), "v"(a[2]), "v"(a[3])                              \
                         : "xmm0", "xmm1", "xmm2", "xmm3", "cc");                                  \
    }
DEFINE_PACED(avx512f, __m512i, "vpxorq", "zmm")
DEFINE_PACED(avx2, __m256i, "vpxor", "ymm")

/*
 * Paced likewise, but the work is in floating point and comes in bursts, as an exponentiation's
 * does. A CPU may lengthen its cycles when the current rises suddenly, and not under a steady load.
 */
static __attribute__((target("avx2"))) void call_paced_bursts(size_t slot)
{
    enum { VECTORS = 8, BURSTS = 200 };
    __m256d x[VECTORS];
    for (size_t i = 0; i < VECTORS; i++)
        x[i] = _mm256_cvtepi32_pd(((const __m128i *)batch[slot].a)[i]) * M_PI;
    uint64_t chain = 3;
    for (int burst = 0; burst < BURSTS; burst++) {
        uint64_t busy = 24, idle = 48;
        __asm__ volatile("1:\n\t"
                         ".irp at,0,64,128\n\t"
                         "vmovapd \\at(%3), %%ymm4\n\t"
                         "vmovapd \\at+32(%3), %%ymm5\n\t"
                         "vmulpd \\at+64(%3), %%ymm4, %%ymm0\n\t"
                         "vmulpd \\at+96(%3), %%ymm5, %%ymm1\n\t"
                         "vaddpd %%ymm4, %%ymm5, %%ymm2\n\t"
                         "vsubpd %%ymm0, %%ymm1, %%ymm3\n\t"
                         "vmulpd %%ymm2, %%ymm4, %%ymm4\n\t"
                         "vmulpd %%ymm2, %%ymm5, %%ymm5\n\t"
                         "vaddpd %%ymm0, %%ymm1, %%ymm0\n\t"
                         "imul %0, %0\n\t"
                         ".endr\n\t"
                         "dec %1\n\t"
                         "jnz 1b\n"
                         "2:\n\t"
                         "imul %0, %0\n\t"
                         "dec %2\n\t"
                         "jnz 2b"
                         : "+r"(chain), "+r"(busy), "+r"(idle)
                         : "r"(x), "m"(x)
                         : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "cc");
    }
}

/* "none" is the stock call that "branch" must be found to leak more than. */
static void leaky_choose(const char *kind)
{
    subject.call = strcmp(kind, "none") == 0 ? stock_add : call_one_branch_var;
    if (strcmp(kind, "stock") == 0) {
        subject.call = call_stock_inverse_var;
        secrets.modular = true;
        secrets.fixed.a[0] = 0; /* Euclid ends at once */
    }
}

/* Returns NULL, or why it can't be timed. */
static const char *clock_choose(const char *kind)
{
    const bool wide = strcmp(kind, "avx512") == 0;
    subject.call = wide ? call_paced_avx512f : call_paced_avx2;
    if (strcmp(kind, "bursts") == 0)
        subject.call = call_paced_bursts;
    return cpu_features() & (wide ? CPU_AVX512 : CPU_AVX2) ? NULL : "this CPU can't run it";
}

#endif
