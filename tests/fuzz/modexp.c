/* libFuzzer target: the exponentiation kernel against GMP. Build with SHIM_CHECK_BOUNDS, so that
 * an overflow which happens not to spoil the result is caught too. */
#include "kernels/modexp.h"

#include <gmp.h>
#include <stdlib.h>

enum { HEADER_BYTES = 2, MAX_EXPONENT_BITS = 16 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct operands {
    uint64_t result[MODEXP_MAX_LIMBS];
    uint64_t base[MODEXP_MAX_LIMBS];
    uint64_t exponent[MODEXP_MAX_LIMBS];
    uint64_t modulus[MODEXP_MAX_LIMBS];
};

/* Repeats the input, so that a short one gives the long runs that carries travel along. */
static void fill(uint64_t *x, size_t limbs, const uint8_t *data, size_t size, size_t *used)
{
    for (size_t i = 0; i < limbs * sizeof *x; i++)
        ((uint8_t *)x)[i] = data[(*used)++ % size];
}

static bool agrees_with_gmp(const struct operands *in, size_t limbs, size_t exponent_bits)
{
    mpz_t want, base, modulus, got;
    mpz_init(want);
    mpz_powm_ui(want, mpz_roinit_n(base, in->base, (mp_size_t)limbs),
                in->exponent[0] % (1UL << exponent_bits),
                mpz_roinit_n(modulus, in->modulus, (mp_size_t)limbs));
    bool same = mpz_cmp(want, mpz_roinit_n(got, in->result, (mp_size_t)limbs)) == 0;
    mpz_clear(want);
    return same;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
#ifndef SHIM_SIMDE
    if (!__builtin_cpu_supports("avx512f"))
        return 0;
#endif
    if (size <= HEADER_BYTES)
        return 0;
    const size_t limbs = 16 + 8 * (size_t)(data[0] % 3);
    const size_t exponent_bits = 1 + data[1] % MAX_EXPONENT_BITS;
    data += HEADER_BYTES;
    size -= HEADER_BYTES;

    struct operands in[2] = {0};
    struct modexp_half halves[2];
    size_t used = 0;
    for (int half = 0; half < 2; half++) {
        struct operands *x = &in[half];
        fill(x->exponent, 1, data, size, &used);
        fill(x->base, limbs, data, size, &used);
        fill(x->modulus, limbs, data, size, &used);
        x->modulus[0] |= 1;
        x->modulus[limbs - 1] |= UINT64_C(1) << 63;
        halves[half] = (struct modexp_half){x->result, x->base, x->exponent, x->modulus};
    }

    void *scratch = malloc(modexp_scratch_bytes(limbs));
    if (scratch == NULL)
        abort();
    modexp_x2_avx512(halves, limbs, exponent_bits, scratch);
    free(scratch);
    for (int half = 0; half < 2; half++)
        if (!agrees_with_gmp(&in[half], limbs, exponent_bits))
            abort();
    return 0;
}
