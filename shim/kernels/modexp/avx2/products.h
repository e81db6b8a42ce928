/*
 * The two passes of the kernel `avx2`'s modular product, for one modulus and for two. Sixteen
 * registers hold only a few vectors of columns, so both passes take them a block at a time. They
 * are loops over the shape's length: unrolled, they would overflow the cache of decoded
 * instructions.
 */
#ifndef SHIM_KERNELS_MODEXP_AVX2_PRODUCTS_H
#define SHIM_KERNELS_MODEXP_AVX2_PRODUCTS_H

#include "operations.h"

#include "../fma/columns.h"

/* All that the loops know of a form as they are compiled. */
#define AVX2_BITS(count) ((count) == 2 ? 47 : 46)
#define AVX2_FORM(count) ((struct fma_form){.moduli = (count), .bits = AVX2_BITS(count)})

/* It follows the context's powers. */
struct avx2_context {
    struct columns starts[FMA_MAX_VECTORS]; /* of the fold's sums */
    unsigned callers_mxcsr;
};

static inline struct avx2_context *avx2_context_of(const struct modmul *m)
{
    return (struct avx2_context *)((char *)m->context + m->context_bytes) - 1;
}

/* The context's product = a * b, with normal digits from k on. */
void avx2_product_1(const struct modmul *m, const vec *a, const vec *b);
void avx2_product_2(const struct modmul *m, const vec *a, const vec *b);
void avx2_square_1(const struct modmul *m, const vec *a);
void avx2_square_2(const struct modmul *m, const vec *a);

/* Completes a context whose powers are made. */
void avx2_prepare_fold(const struct modmul *m);

/* r = the context's product (mod N), which it spoils. */
void avx2_fold_1(const struct modmul *m, vec *r);
void avx2_fold_2(const struct modmul *m, vec *r);

#endif
