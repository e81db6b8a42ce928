/* Two constant-time modular exponentiations at once: the halves of an RSA private operation.
 * docs/modexp.md derives the arithmetic and its bounds. */
#ifndef SHIM_KERNELS_MODEXP_H
#define SHIM_KERNELS_MODEXP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MODEXP_MAX_LIMBS = 32 };

/* result = base ^ exponent mod modulus. Each is `limbs` little-endian limbs, and all are secret.
 * The modulus is odd and has its top bit set. The base need not be reduced. */
struct modexp_half {
    uint64_t *result;
    const uint64_t *base;
    const uint64_t *exponent;
    const uint64_t *modulus;
};

/* True for 16, 24 and 32 limbs: the primes of RSA-2048, 3072 and 4096. */
bool modexp_supports(size_t limbs);

/* How much scratch modexp_x2_avx512 needs, at any alignment. */
size_t modexp_scratch_bytes(size_t limbs);

/* Computes both halves. Needs AVX-512F and modexp_supports(limbs).
 *
 * Only the low `exponent_bits` (1 to 64 * limbs) of each exponent count. Branches and addresses
 * depend on `limbs` and `exponent_bits` alone. A result may alias any input. The scratch, the
 * stack used and the vector registers are wiped before returning. The caller's floating-point
 * rounding mode, traps and flags neither matter nor change. */
void modexp_x2_avx512(const struct modexp_half halves[2], size_t limbs, size_t exponent_bits,
                      void *scratch);

#endif
