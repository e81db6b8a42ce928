/* Differential fuzzing of the remainder kernel against GMP. */
#include <gmp.h>
#include <stdlib.h>
#include <string.h>

#include "../../shim/kernels/modexp/remainder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input is a shift, a divisor and the limbs. The shift makes short divisors common. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint32_t divisor;
    const size_t header = 1 + sizeof divisor;
    if (size < header + sizeof(uint64_t))
        return 0;
    memcpy(&divisor, data + 1, sizeof divisor);
    divisor >>= 1 + data[0] % 31;
    if (divisor == 0)
        return 0;
    const size_t n = (size - header) / sizeof(uint64_t);
    uint64_t *x = malloc(n * sizeof *x); /* exact, so that the sanitizer sees a stray access */
    if (!x)
        abort();
    memcpy(x, data + header, n * sizeof *x);
    if (remainder_by(x, n, divisor) != mpn_mod_1(x, (mp_size_t)n, divisor))
        abort();
    free(x);
    return 0;
}
