/* What this CPU and its operating system can run, and what kind of core it has. */
#ifndef SHIM_KERNELS_CPU_H
#define SHIM_KERNELS_CPU_H

#include <stdint.h>

enum cpu_feature {
    /* Instructions, each only if the operating system saves its registers. */
    CPU_SSE42 = 1 << 0,
    CPU_AVX2 = 1 << 1,
    CPU_FMA = 1 << 2, /* FMA3 */
    CPU_BMI2 = 1 << 3,
    CPU_AVX512 = 1 << 4, /* F, DQ, BW and VL */
    CPU_IFMA = 1 << 5,   /* AVX-512's, with F, DQ and VL: all that libcrypto's code asks for */
    CPU_AVX_IFMA = 1 << 6,

    /* Traits of the core, which no mask hides. */
    CPU_AMD = 1 << 7,
    CPU_ZEN2 = 1 << 8,
    CPU_ZEN3 = 1 << 9,            /* and Zen 4 */
    CPU_INTEL_CORE = 1 << 10,     /* Skylake or later, and known to have only big cores */
    CPU_SKYLAKE_SERVER = 1 << 11, /* with Cascade and Cooper Lake: 512-bit code lowers the clock */
    CPU_ONE_FMA = 1 << 12,        /* those of them with one 512-bit multiplier in a core, not two */
    CPU_MCDT = 1 << 13,           /* its vector multiplies may need mxcsr.h */
};

#define CPU_INSTRUCTIONS (CPU_AMD - 1u)

/* What CPUID and XGETBV answer. A word that the CPU does not have is 0. */
struct cpu_words {
    uint32_t vendor;    /* EBX of leaf 0 */
    uint32_t signature; /* EAX of leaf 1 */
    uint32_t leaf_1_ecx, leaf_7_ebx, leaf_7_edx, leaf_7_1_eax, leaf_7_2_edx;
    uint32_t saved_state; /* XCR0 */
    char brand[52];       /* needed only of a CPU_SKYLAKE_SERVER */
};

/* The set of enum cpu_feature that these words describe. */
unsigned cpu_decode(const struct cpu_words *words);

/* Whether a Skylake-SP or Cascade Lake of this brand string is a CPU_ONE_FMA. */
int cpu_brand_has_one_fma(const char *brand);

/* This CPU's set, whatever OPENSSL_ia32cap says. It makes no system call. */
unsigned cpu_features(void);

#endif
