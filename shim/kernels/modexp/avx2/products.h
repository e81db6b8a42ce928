/* The products of the kernel `avx2`. */
#ifndef SHIM_KERNELS_MODEXP_AVX2_PRODUCTS_H
#define SHIM_KERNELS_MODEXP_AVX2_PRODUCTS_H

#include "../fma/form.h"

/* Shortest first; NULL ends the list. */
extern const struct fma_shape *const avx2_shapes[];

#endif
