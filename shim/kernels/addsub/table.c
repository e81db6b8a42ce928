/* Which kernel runs where. */
#include "addsub.h"

#include "../cpu.h"

#define NEVER SIZE_MAX

const struct addsub_kernel *const addsub_kernels[] = {&addsub_avx512, &addsub_avx2, &addsub_sse42,
                                                      &addsub_scalar, NULL};

/*
 * The first row whose features the CPU has wins. A vector step has a latency of some 30 cycles
 * and can't take its operand from a recent scalar store, so callers that reuse a result at once
 * need longer operands before it pays.
 */
static const struct {
    unsigned features;
    struct addsub_plan plan;
} rows[] = {
    /*
     * Measured on Skylake-SP. One 512-bit addition lowers the clock for the code around it. Up to
     * RSA-4096, key generation adds at most 33 limbs, and blinding 65 in place: those stay scalar.
     */
    {CPU_AVX512 | CPU_SKYLAKE_SERVER, {&addsub_avx512, 48, 66, NEVER}},
    /* Measured on Zen 4. */
    {CPU_AVX512 | CPU_AMD, {&addsub_avx512, 16, 48, 64}},
    /* Not tuned, but ahead of stock on Ice Lake-SP, whose clock integer additions barely lower. */
    {CPU_AVX512, {&addsub_avx512, 16, 48, NEVER}},
    /* On Zen 3, Zen 4 and Skylake-SP the narrower vectors don't beat an unrolled adc chain. */
    {0, {&addsub_scalar, NEVER, NEVER, NEVER}},
};

struct addsub_plan addsub_plan_auto(unsigned features)
{
    size_t row = 0;
    while (rows[row].features & ~features)
        row++;
    return rows[row].plan;
}

struct addsub_plan addsub_plan_forced(const struct addsub_kernel *kernel)
{
    size_t from = kernel == &addsub_scalar ? NEVER : 0;
    return (struct addsub_plan){kernel, from, from, from};
}
