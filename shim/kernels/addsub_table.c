/* Which kernel runs where. */
#include "addsub.h"

#include "cpu.h"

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
    /* Not measured. Keeps RSA-4096's 64 limbs off the 512-bit units, which lower the clock. */
    {CPU_AVX512 | CPU_SKYLAKE_SERVER, {&addsub_avx512, 66, 66, NEVER}},
    /* Measured on Zen 4. */
    {CPU_AVX512 | CPU_AMD, {&addsub_avx512, 16, 48, 64}},
    /* Not measured. Ice Lake and later barely lower the clock for integer additions. */
    {CPU_AVX512, {&addsub_avx512, 16, 48, NEVER}},
    /* On Zen 4 the narrower vectors don't beat an unrolled adc chain. Not measured elsewhere. */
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
