#include "cpu.h"

#include <cpuid.h>
#include <stdatomic.h>
#include <string.h>

#define KNOWN (1u << 31)

/* Not every compiler's <cpuid.h> has these. */
#define HYPERVISOR_BIT (1u << 31) /* of leaf_1_ecx */
#define HYBRID_BIT (1u << 15)     /* of leaf_7_edx */
#define AVX_IFMA_BIT (1u << 23)   /* of leaf_7_1_eax */
#define MCDT_NO_BIT (1u << 5)     /* of leaf_7_2_edx */

static int has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

/* No CPUID bit tells. Intel sold these lines with one unit, but for the Gold 5122 and 5222. */
int cpu_brand_has_one_fma(const char *brand)
{
    static const char *const lines[] = {"Bronze", "Silver", "Gold 51", "Gold 52", " D-21", "W-210"};
    if (strstr(brand, "5122") || strstr(brand, "5222"))
        return 0;
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        if (strstr(brand, lines[i]))
            return 1;
    return 0;
}

static unsigned instructions(const struct cpu_words *words)
{
    const unsigned ymm_state = 0x06, zmm_state = 0xe6;
    const unsigned avx512 = bit_AVX512F | bit_AVX512DQ | bit_AVX512VL;
    const unsigned basic = words->leaf_1_ecx, extended = words->leaf_7_ebx;
    unsigned set = (basic & bit_SSE4_2 ? CPU_SSE42 : 0) | (extended & bit_BMI2 ? CPU_BMI2 : 0);
    if (!(basic & bit_AVX) || !has_all(words->saved_state, ymm_state))
        return set;
    set |= (extended & bit_AVX2 ? CPU_AVX2 : 0) | (basic & bit_FMA ? CPU_FMA : 0) |
           (words->leaf_7_1_eax & AVX_IFMA_BIT ? CPU_AVX_IFMA : 0);
    if (has_all(words->saved_state, zmm_state) && has_all(extended, avx512))
        set |=
            (extended & bit_AVX512BW ? CPU_AVX512 : 0) | (extended & bit_AVX512IFMA ? CPU_IFMA : 0);
    return set;
}

static unsigned family_of(uint32_t signature)
{
    const unsigned base = signature >> 8 & 0xf;
    return base == 0xf ? base + (signature >> 20 & 0xff) : base;
}

static unsigned model_of(uint32_t signature)
{
    return (signature >> 12 & 0xf0) | (signature >> 4 & 0xf);
}

static unsigned amd_traits(const struct cpu_words *words)
{
    const unsigned family = family_of(words->signature);
    return CPU_AMD | (family == 0x17 && model_of(words->signature) >= 0x30 ? CPU_ZEN2 : 0) |
           (family == 0x19 ? CPU_ZEN3 : 0);
}

/* Models are listed, so that an unknown one, which may have small cores, is not taken for big. */
static unsigned intel_traits(const struct cpu_words *words)
{
    static const unsigned char big[] = {
        0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6, /* Skylake to Comet Lake */
        0x66, 0x6a, 0x6c, 0x7d, 0x7e,       /* Cannon and Ice Lake */
        0x8c, 0x8d, 0xa7,                   /* Tiger and Rocket Lake */
        0x8f, 0xcf, 0xad, 0xae,             /* Sapphire, Emerald and Granite Rapids */
    };
    /* Alder and Raptor Lake come with and without small cores, and a hypervisor hides which. */
    static const unsigned char either[] = {0x97, 0x9a, 0xb7, 0xba, 0xbf};
    const int model = (int)model_of(words->signature);
    if ((words->leaf_7_edx & HYBRID_BIT) || family_of(words->signature) != 6)
        return 0;
    if (model == 0x55)
        return CPU_INTEL_CORE | CPU_SKYLAKE_SERVER |
               (cpu_brand_has_one_fma(words->brand) ? CPU_ONE_FMA : 0);
    if (memchr(either, model, sizeof either))
        return words->leaf_1_ecx & HYPERVISOR_BIT ? 0 : CPU_INTEL_CORE;
    return memchr(big, model, sizeof big) ? CPU_INTEL_CORE : 0;
}

/*
 * Intel's cores from Skylake on have it, until they say otherwise. The older and the small ones
 * that lack it don't say so. An unknown model is taken to have it, as is one whose hypervisor hides
 * the bit.
 */
static unsigned intel_mcdt(const struct cpu_words *words)
{
    enum { FIRST_SKYLAKE = 0x4e };
    static const unsigned char spared[] = {
        0x4f, 0x56,                               /* Broadwell's servers */
        0x57, 0x85,                               /* Xeon Phi */
        0x5a, 0x5c, 0x5d, 0x5f, 0x65, 0x6e, 0x75, /* Atom, from Silvermont */
        0x7a, 0x86, 0x96, 0x9c,                   /* to Tremont */
    };
    const unsigned family = family_of(words->signature), model = model_of(words->signature);
    const int listed = family == 6
                           ? model >= FIRST_SKYLAKE && !memchr(spared, (int)model, sizeof spared)
                           : family > 0xf;
    return listed && !(words->leaf_7_2_edx & MCDT_NO_BIT) ? CPU_MCDT : 0;
}

unsigned cpu_decode(const struct cpu_words *words)
{
    return instructions(words) | (words->vendor == signature_AMD_ebx ? amd_traits(words) : 0) |
           (words->vendor == signature_INTEL_ebx ? intel_traits(words) | intel_mcdt(words) : 0);
}

static unsigned ask(void)
{
    struct cpu_words words = {0};
    unsigned leaves, subleaves = 0, a, b, c, d;
    __cpuid(0, leaves, words.vendor, c, d);
    __cpuid(1, words.signature, b, words.leaf_1_ecx, d);
    if (leaves >= 7)
        __cpuid_count(7, 0, subleaves, words.leaf_7_ebx, c, words.leaf_7_edx);
    if (subleaves >= 1)
        __cpuid_count(7, 1, words.leaf_7_1_eax, b, c, d);
    if (subleaves >= 2)
        __cpuid_count(7, 2, a, b, c, words.leaf_7_2_edx);
    if (words.leaf_1_ecx & bit_OSXSAVE)
        __asm__ volatile("xgetbv" : "=a"(words.saved_state), "=d"(d) : "c"(0));
    if (cpu_decode(&words) & CPU_SKYLAKE_SERVER)
        for (size_t i = 0; i < 3; i++) {
            unsigned text[4];
            __cpuid(0x80000002 + i, text[0], text[1], text[2], text[3]);
            memcpy(words.brand + i * sizeof text, text, sizeof text);
        }
    return cpu_decode(&words);
}

unsigned cpu_features(void)
{
    static atomic_uint cached; /* CPUID traps in a virtual machine */
    unsigned features = atomic_load_explicit(&cached, memory_order_relaxed);
    if (!features) {
        features = ask() | KNOWN;
        atomic_store_explicit(&cached, features, memory_order_relaxed);
    }
    return features & ~KNOWN;
}
