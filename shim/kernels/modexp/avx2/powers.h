/* The fold's table, for the kernel `avx2`. */
#ifndef SHIM_KERNELS_MODEXP_AVX2_POWERS_H
#define SHIM_KERNELS_MODEXP_AVX2_POWERS_H

#include "../modmul.h"

/* Completes a context whose modulus and reciprocal are set. */
void avx2_make_powers(const struct modmul *m);

#endif
