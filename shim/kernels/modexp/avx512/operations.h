/*
 * The vector operations under the kernel `avx512`. Digits are integers held in doubles, and only
 * vec_raise and the *_rounded operations ever round.
 */
#ifndef SHIM_KERNELS_MODEXP_AVX512_OPERATIONS_H
#define SHIM_KERNELS_MODEXP_AVX512_OPERATIONS_H

#include "../zmm/lanes.h"

#define FMA_TARGET VECTOR_TARGET("avx512f")
#define FMA_INLINE VECTOR_INLINE("avx512f")

typedef double vec __attribute__((vector_size(64)));

enum { FMA_MAX_LIMBS = 48, FMA_MAX_DIGITS = 68, FMA_MAX_VECTORS = 12 };

#ifdef SHIM_PORTABLE
#include <math.h>

FMA_INLINE vec vec_fma(vec a, vec b, vec c)
{
    for (int lane = 0; lane < 8; lane++)
        c[lane] = fma(a[lane], b[lane], c[lane]);
    return c;
}

#define vec_fma_rounded vec_fma
#define vec_fma_from(a, b, c) vec_fma(a, *(b), c)
#define vec_fma_rounded_from vec_fma_from
#define vec_add_rounded(a, b) ((a) + (b))
#define vec_of_pair(x) ((vec){(x)[0], (x)[1], (x)[0], (x)[1], (x)[0], (x)[1], (x)[0], (x)[1]})

#else

/* Rounding is set in the instruction, so that the program's MXCSR has no say and sees no flag. */
#define FMA_NEAREST (_MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)
#define vec_fma _mm512_fmadd_pd
#define vec_fma_rounded(a, b, c) _mm512_fmadd_round_pd(a, b, c, FMA_NEAREST)
#define vec_add_rounded(a, b) _mm512_add_round_pd(a, b, FMA_NEAREST)

/* The same with b in memory. Loading b twice is cheaper than the copies that compilers make. */
FMA_INLINE vec vec_fma_from(vec a, const vec *b, vec c)
{
    __asm__("vfmadd231pd %[b], %[a], %[c]" : [c] "+v"(c) : [a] "v"(a), [b] "m"(*b));
    return c;
}

FMA_INLINE vec vec_fma_rounded_from(vec a, const vec *b, vec c)
{
    vec r;
    __asm__("vmovapd %[b], %[r]\n\t"
            "vfmadd213pd %{rn-sae%}, %[c], %[a], %[r]"
            : [r] "=&v"(r)
            : [a] "v"(a), [b] "m"(*b), [c] "v"(c));
    return r;
}

#define vec_of_pair(x) (vec) _mm512_broadcast_f32x4(_mm_castpd_ps(_mm_load_pd(x)))

#endif

/* Adds a * b to *sum, rounded. Returns the old sum less the new. */
FMA_INLINE vec vec_raise(vec *sum, vec a, const vec *b)
{
    const vec old = *sum;
    *sum = vec_fma_rounded_from(a, b, old);
    return old - *sum;
}

FMA_INLINE vec vec_of(double x)
{
    return (vec){x, x, x, x, x, x, x, x};
}

#endif
