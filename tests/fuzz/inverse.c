/* Differential fuzzing of the inverse and GCD kernels against GMP. */
#include <gmp.h>
#include <stdint.h>
#include <stdlib.h>

#include "../../shim/kernels/cpu.h"
#include "../../shim/kernels/inverse/inverse.h"

enum { HEADER_BYTES = 3, MAX_LIMBS = 72 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Every array has its exact size, so that the sanitizer sees a stray access. */
static uint64_t *allocate(size_t n)
{
    uint64_t *limbs = malloc(n * sizeof *limbs);
    if (limbs == NULL)
        abort();
    return limbs;
}

/* Repeats the input as often as it takes, so that short inputs reach long operands. */
static uint64_t *operand(size_t n, const uint8_t *data, size_t size, size_t offset)
{
    uint64_t *limbs = allocate(n);
    for (size_t i = 0; i < n * sizeof *limbs; i++)
        ((uint8_t *)limbs)[i] = data[(offset + i) % size];
    return limbs;
}

static void expect(const uint64_t *limbs, size_t n, const mpz_t expected)
{
    mpz_t view;
    if (mpz_cmp(mpz_roinit_n(view, limbs, (mp_size_t)n), expected) != 0)
        abort();
}

static void compare(const struct inverse_kernel *kernel, const uint64_t *a, size_t na,
                    uint64_t negative, const uint64_t *m, size_t nm)
{
    mpz_t big_a, big_m, expected;
    mpz_roinit_n(big_a, a, negative ? -(mp_size_t)na : (mp_size_t)na);
    mpz_roinit_n(big_m, m, (mp_size_t)nm);
    mpz_init(expected);
    size_t shorter = na < nm ? na : nm;
    uint64_t *scratch = allocate(inverse_scratch_limbs(kernel, na, nm));
    uint64_t *gcd = allocate(shorter);
    uint64_t *inverse = allocate(nm);

    inverse_gcd(kernel, gcd, a, na, m, nm, scratch);
    uint64_t found = inverse_mod(kernel, inverse, a, na, negative, m, nm, scratch);

    /* Outside the contract the results mean nothing, but the calls above must still be safe. */
    if ((na < nm ? a : m)[shorter - 1] != 0) {
        mpz_gcd(expected, big_a, big_m);
        expect(gcd, shorter, expected);
        if (mpz_cmp_ui(big_m, 1) > 0) {
            int exists = mpz_invert(expected, big_a, big_m) != 0;
            if (!exists)
                mpz_set_ui(expected, 0);
            if (found != (uint64_t)exists)
                abort();
            expect(inverse, nm, expected);
        }
    }
    mpz_clear(expected);
    free(scratch);
    free(gcd);
    free(inverse);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size <= HEADER_BYTES)
        return 0;
    size_t na = 1 + data[0] % MAX_LIMBS;
    size_t nm = 1 + data[1] % MAX_LIMBS;
    uint64_t negative = data[2] & 1;
    uint64_t *a = operand(na, data + HEADER_BYTES, size - HEADER_BYTES, 0);
    uint64_t *m = operand(nm, data + HEADER_BYTES, size - HEADER_BYTES, na * sizeof *a);

    for (const struct inverse_kernel *const *kernel = inverse_kernels; *kernel; kernel++)
        if (!((*kernel)->needs & ~cpu_features()))
            compare(*kernel, a, na, negative, m, nm);
    free(a);
    free(m);
    return 0;
}
