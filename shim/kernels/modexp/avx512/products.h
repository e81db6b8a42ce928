/* The products of the kernel `avx512`. */
#ifndef SHIM_KERNELS_MODEXP_AVX512_PRODUCTS_H
#define SHIM_KERNELS_MODEXP_AVX512_PRODUCTS_H

#include "../fma/form.h"
#include "operations.h"

/* Shortest first; NULL ends the list. */
extern const struct fma_shape *const avx512_shapes[];

#endif
