/*
 * Constant-time modular inverse and GCD. docs/inverse.md derives both.
 *
 * Numbers are little-endian arrays of 64-bit limbs. Lengths are public, from 1 to 2^16; every limb
 * is secret, parities included. The shorter operand (the second, at equal lengths) must have a
 * non-zero top limb. If it has not, the result is meaningless, but the call runs as any other.
 *
 * `scratch` holds inverse_scratch_limbs() limbs and overlaps nothing; whatever was written there is
 * wiped. `r` may be either operand.
 */
#ifndef SHIM_KERNELS_INVERSE_H
#define SHIM_KERNELS_INVERSE_H

#include <stddef.h>
#include <stdint.h>

/* The widest instructions that a call may use. The caller checks that the CPU has them. */
enum inverse_kernel { INVERSE_SCALAR, INVERSE_AVX2 };

/* The scratch that either function needs for operands of these lengths, in either order. */
size_t inverse_scratch_limbs(enum inverse_kernel kernel, size_t na, size_t nb);

/*
 * r[nm] = 1/a mod m, or -1/a mod m if `negative` (secret, 0 or 1) is set. Needs m > 1, odd or even;
 * a may exceed m. Returns 1, or 0 with r = 0 if a and m share a factor.
 */
uint64_t inverse_mod(enum inverse_kernel kernel, uint64_t *r, const uint64_t *a, size_t na,
                     uint64_t negative, const uint64_t *m, size_t nm, uint64_t *scratch);

/* r[min(na, nb)] = gcd(a, b). */
void inverse_gcd(enum inverse_kernel kernel, uint64_t *r, const uint64_t *a, size_t na,
                 const uint64_t *b, size_t nb, uint64_t *scratch);

#endif
