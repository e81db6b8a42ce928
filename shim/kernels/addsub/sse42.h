/* Two limbs at a time. */
#ifndef SHIM_KERNELS_ADDSUB_SSE42_H
#define SHIM_KERNELS_ADDSUB_SSE42_H

#define KERNEL sse42
#define KERNEL_EXTENSIONS "sse4.2"
#define KERNEL_NEEDS CPU_SSE42
#include "intrinsics.h"

enum { LANES = 2 };
typedef __m128i vector;

INLINE vector load(const uint64_t *p)
{
    return _mm_loadu_si128((const vector *)p);
}

INLINE void store(uint64_t *p, vector x)
{
    _mm_storeu_si128((vector *)p, x);
}

INLINE vector splat(long long x)
{
    return _mm_set1_epi64x(x);
}

INLINE vector plus(vector x, vector y)
{
    return _mm_add_epi64(x, y);
}

INLINE vector minus(vector x, vector y)
{
    return _mm_sub_epi64(x, y);
}

INLINE unsigned lane_bits(vector x)
{
    return (unsigned)_mm_movemask_pd(_mm_castsi128_pd(x));
}

/* As in the AVX2 kernel: a signed comparison with the top bits flipped, and a computed mask. */
INLINE unsigned below(vector x, vector y)
{
    vector top = splat(INT64_MIN);
    return lane_bits(_mm_cmpgt_epi64(_mm_xor_si128(y, top), _mm_xor_si128(x, top)));
}

INLINE unsigned same(vector x, vector y)
{
    return lane_bits(_mm_cmpeq_epi64(x, y));
}

INLINE vector carry_into(enum addsub_op op, vector x, unsigned bits)
{
    vector own = _mm_set_epi64x(2, 1);
    vector chosen = _mm_cmpeq_epi64(_mm_and_si128(splat(bits), own), own);
    return op == ADDSUB_ADD ? minus(x, chosen) : plus(x, chosen);
}

#include "vector.h"

#endif
