/* Four limbs at a time. */
#ifndef SHIM_KERNELS_ADDSUB_AVX2_H
#define SHIM_KERNELS_ADDSUB_AVX2_H

#define KERNEL avx2
#define KERNEL_EXTENSIONS "avx2"
#define KERNEL_NEEDS CPU_AVX2
#include "intrinsics.h"

enum { LANES = 4 };
typedef __m256i vector;

INLINE vector load(const uint64_t *p)
{
    return _mm256_loadu_si256((const vector *)p);
}

INLINE void store(uint64_t *p, vector x)
{
    _mm256_storeu_si256((vector *)p, x);
}

INLINE vector splat(long long x)
{
    return _mm256_set1_epi64x(x);
}

INLINE vector plus(vector x, vector y)
{
    return _mm256_add_epi64(x, y);
}

INLINE vector minus(vector x, vector y)
{
    return _mm256_sub_epi64(x, y);
}

INLINE unsigned lane_bits(vector x)
{
    return (unsigned)_mm256_movemask_pd(_mm256_castsi256_pd(x));
}

/* There is only a signed comparison, so flip the top bits. */
INLINE unsigned below(vector x, vector y)
{
    vector top = splat(INT64_MIN);
    return lane_bits(_mm256_cmpgt_epi64(_mm256_xor_si256(y, top), _mm256_xor_si256(x, top)));
}

INLINE unsigned same(vector x, vector y)
{
    return lane_bits(_mm256_cmpeq_epi64(x, y));
}

/* The lane mask is computed: a table would be indexed by secret bits. */
INLINE vector carry_into(enum addsub_op op, vector x, unsigned bits)
{
    vector own = _mm256_set_epi64x(8, 4, 2, 1);
    vector chosen = _mm256_cmpeq_epi64(_mm256_and_si256(splat(bits), own), own);
    return op == ADDSUB_ADD ? minus(x, chosen) : plus(x, chosen);
}

#include "vector.h"

#endif
