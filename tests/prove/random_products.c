/* Prints how many of so many products in the IFMA kernel's smallest shape differ from GMP's. */
#include <gmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/modexp/modmul.h"

enum { LIMBS = 5, BITS = 64 * LIMBS, TRIALS_FOR_A_MODULUS = 1000 };

/* Its limbs are uniform, or else long runs of ones and of zeros. */
static void draw(mpz_t x, gmp_randstate_t state, bool uniform)
{
    (uniform ? mpz_urandomb : mpz_rrandomb)(x, state, BITS);
    mpz_setbit(x, BITS - 1);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const long trials = strtol(argv[1], NULL, 10);
    const bool uniform = strcmp(argv[2], "uniform") == 0;
    static _Alignas(MODMUL_ALIGNMENT) char scratch[1 << 14];
    uintptr_t deepest = 0;
    struct modmul m;
    modexp_ifma.arithmetic(&m, LIMBS, 1);
    m.context = scratch;
    m.deepest = &deepest;
    char *number = scratch + m.context_bytes, *spare = number + m.number_bytes;

    gmp_randstate_t state;
    gmp_randinit_default(state);
    mpz_t n, a, b, got;
    mpz_inits(n, a, b, NULL);
    uint64_t result[LIMBS];
    struct modexp_term term = {.result = result};
    long wrong = 0;
    for (long trial = 0; trial < trials; trial++) {
        if (trial % TRIALS_FOR_A_MODULUS == 0) {
            draw(n, state, uniform);
            mpz_setbit(n, 0);
            term.modulus = mpz_limbs_read(n);
            memset(scratch, 0, sizeof scratch);
            m.prepare(&m, &term, spare);
        }
        draw(a, state, uniform);
        draw(b, state, uniform);
        m.enter(&m, number, &(const uint64_t *){mpz_limbs_read(a)});
        m.leave(&m, &term, number, &(const uint64_t *){mpz_limbs_read(b)}, spare);
        mpz_mul(a, a, b);
        mpz_mod(a, a, n);
        wrong += mpz_cmp(a, mpz_roinit_n(got, result, LIMBS)) != 0;
    }
    printf("%ld\n", wrong);
    return 0;
}
