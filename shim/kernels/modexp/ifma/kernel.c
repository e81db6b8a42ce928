/* The kernel `ifma`: which arithmetic it takes, and where it wins. */
#include "../../cpu.h"
#include "ifma.h"

static bool arithmetic(struct modmul *m, size_t limbs, size_t moduli)
{
    ifma_apart(m, limbs, moduli);
    ifma_weave_if_fitting(m);
    return true;
}

/* Measured on Zen 5 and Ice Lake. Short exponents on short moduli do not pay for their set-up. */
static bool wins(enum modexp_job job, size_t limbs, unsigned features)
{
    (void)features;
    return limbs >= (job == MODEXP_PUBLIC ? 7 : job == MODEXP_DOUBLE ? 5 : 4);
}

const struct modexp_kernel modexp_ifma = {.name = "ifma",
                                          .needs = VECTOR_NEEDS(CPU_AVX512 | CPU_IFMA),
                                          .arithmetic = arithmetic,
                                          .wins = wins,
                                          .limbs_for_any_exponent = 16,
                                          .product = &ifma_lone_product};
