/*
 * Constant-time modular inverse and GCD. docs/algorithms.md derives both.
 *
 * Numbers are little-endian arrays of 64-bit limbs. Lengths are public, from 1 to 2^16; every limb
 * is secret, parities included. The shorter operand (the second, at equal lengths) must have a
 * non-zero top limb. If it has not, the result is meaningless, but the call runs as any other.
 *
 * `scratch` holds inverse_scratch_limbs() limbs and overlaps nothing; it is wiped, as are the
 * registers and the stack used. `r` may be either operand. The caller's MXCSR does not change.
 */
#ifndef SHIM_KERNELS_INVERSE_H
#define SHIM_KERNELS_INVERSE_H

#include <stddef.h>
#include <stdint.h>

/* One way to run Bernstein and Yang's divsteps. The caller checks that the CPU has its needs. */
struct inverse_kernel {
    const char *name;
    unsigned needs;  /* a set of enum cpu_feature */
    size_t shortest; /* inverse_scalar takes operands of fewer limbs */
    size_t (*scale_limbs)(size_t n);
    size_t (*scratch_limbs)(size_t n);
    /*
     * For odd f[n + 1] < 2^(64n + 1) and g[n] <= f, sets gcd[n + 1] = gcd(f, g). Only n is public.
     *
     * Unless `cofactor` is NULL, also finds c with c g = gcd R (mod f) and |c| <= R + 2^18 f, where
     * R = 2^(64k) and k = scale_limbs(n). Sets cofactor[k + n + 1] = |c|, and returns all ones if c
     * is negative and 0 if it is positive.
     */
    uint64_t (*run)(uint64_t *gcd, uint64_t *cofactor, const uint64_t *f, const uint64_t *g,
                    size_t n, uint64_t *scratch);
};

extern const struct inverse_kernel inverse_avx2, inverse_scalar;

/* All kernels, widest first; NULL ends the list. */
extern const struct inverse_kernel *const inverse_kernels[];

/* The fastest kernel for a CPU with these features. */
const struct inverse_kernel *inverse_kernel_auto(unsigned features);

/* The scratch that either function needs for operands of these lengths, in either order. */
size_t inverse_scratch_limbs(const struct inverse_kernel *kernel, size_t na, size_t nb);

/*
 * r[nm] = 1/a mod m, or -1/a mod m if `negative` (secret, 0 or 1) is set. Needs m > 1, odd or even;
 * a may exceed m. Returns 1, or 0 with r = 0 if a and m share a factor.
 */
uint64_t inverse_mod(const struct inverse_kernel *kernel, uint64_t *r, const uint64_t *a, size_t na,
                     uint64_t negative, const uint64_t *m, size_t nm, uint64_t *scratch);

/* r[min(na, nb)] = gcd(a, b). */
void inverse_gcd(const struct inverse_kernel *kernel, uint64_t *r, const uint64_t *a, size_t na,
                 const uint64_t *b, size_t nb, uint64_t *scratch);

#endif
