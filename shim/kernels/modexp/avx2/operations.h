/*
 * The vector operations under the kernel `avx2`. Digits are integers held in doubles, and only
 * vec_raise, vec_add_split and the *_rounded operations ever round. They round as MXCSR says.
 */
#ifndef SHIM_KERNELS_MODEXP_AVX2_OPERATIONS_H
#define SHIM_KERNELS_MODEXP_AVX2_OPERATIONS_H

#include "../vector.h"

#define FMA_TARGET VECTOR_TARGET("avx2,fma")
#define FMA_INLINE VECTOR_INLINE("avx2,fma")

enum { LANES = 4, FMA_MAX_LIMBS = 65, FMA_MAX_DIGITS = 92, FMA_MAX_VECTORS = 24 };

typedef uint64_t lanes __attribute__((vector_size(32)));
typedef double vec __attribute__((vector_size(32)));

FMA_INLINE vec vec_of(double x)
{
    return (vec){x, x, x, x};
}

/* All ones in the lanes below `count`. */
FMA_INLINE lanes lanes_below(int count)
{
    typedef int64_t signed_lanes __attribute__((vector_size(32)));
    return (lanes)((signed_lanes){0, 1, 2, 3} < (signed_lanes){0} + count);
}

#define vec_fma_rounded vec_fma
#define vec_add_rounded(a, b) ((a) + (b))

#ifdef SHIM_PORTABLE
#include <math.h>

FMA_INLINE vec vec_fma(vec a, vec b, vec c)
{
    for (int lane = 0; lane < LANES; lane++)
        c[lane] = fma(a[lane], b[lane], c[lane]);
    return c;
}

#define vec_fma_from(a, b, c) vec_fma(a, *(b), c)
#define vec_of_pair(x) ((vec){(x)[0], (x)[1], (x)[0], (x)[1]})

FMA_INLINE vec vec_raise(vec *sum, vec a, const vec *b)
{
    const vec old = *sum;
    *sum = vec_fma(a, *b, old);
    return old - *sum;
}

FMA_INLINE void vec_add_split(vec *high, vec *low, vec a, vec b)
{
    *low += vec_fma(a, b, vec_raise(high, a, &b));
}

FMA_INLINE lanes slide(lanes low, lanes high, int start)
{
    lanes r;
    for (int i = 0; i < LANES; i++)
        r[i] = (start + i < LANES ? low : high)[(start + i) % LANES];
    return r;
}

#else

#define vec_fma _mm256_fmadd_pd
#define vec_of_pair(x) (vec) _mm256_broadcast_pd((const __m128d *)(x))

/* a * b + c, with b in memory. Loading b twice is cheaper than a register for it. */
FMA_INLINE vec vec_fma_from(vec a, const vec *b, vec c)
{
    __asm__("vfmadd231pd %[b], %[a], %[c]" : [c] "+x"(c) : [a] "x"(a), [b] "m"(*b));
    return c;
}

/* Adds a * b to *sum, rounded. Returns the old sum less the new. The sum keeps its register. */
FMA_INLINE vec vec_raise(vec *sum, vec a, const vec *b)
{
    vec fall, raised = *sum;
    __asm__("vmovapd %[sum], %[fall]\n\t"
            "vfmadd231pd %[b], %[a], %[sum]\n\t"
            "vsubpd %[sum], %[fall], %[fall]"
            : [sum] "+&x"(raised), [fall] "=&x"(fall)
            : [a] "x"(a), [b] "m"(*b));
    *sum = raised;
    return fall;
}

/*
 * Adds a * b to *high, rounded, and what that left out to *low. Making a and b keeps the adders
 * busy, so the last addition goes to a multiplier.
 */
FMA_INLINE void vec_add_split(vec *high, vec *low, vec a, vec b)
{
    vec rest, new_high = *high, new_low = *low;
    __asm__ volatile("vmovapd %[high], %[rest]\n\t"
                     "vfmadd231pd %[b], %[a], %[high]\n\t"
                     "vsubpd %[high], %[rest], %[rest]\n\t"
                     "vfmadd231pd %[b], %[a], %[rest]\n\t"
                     "vfmadd231pd %[one], %[rest], %[low]"
                     : [high] "+&x"(new_high), [low] "+&x"(new_low), [rest] "=&x"(rest)
                     : [a] "x"(a), [b] "x"(b), [one] "x"(vec_of(1)));
    *high = new_high;
    *low = new_low;
}

/* Four of the eight lanes in low and high, from `start` (1 to 4) on. */
FMA_INLINE lanes slide(lanes low, lanes high, int start)
{
    const vec middle = _mm256_permute2f128_pd((vec)low, (vec)high, 0x21);
    return start == 1   ? (lanes)_mm256_shuffle_pd((vec)low, middle, 5)
           : start == 2 ? (lanes)middle
           : start == 3 ? (lanes)_mm256_shuffle_pd(middle, (vec)high, 5)
                        : high;
}

#endif

#endif
