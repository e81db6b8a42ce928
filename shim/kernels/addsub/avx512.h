/*
 * Eight limbs at a time, with mask registers for the carries.
 *
 * On Zen 4 a step is bound by its five operations on mask registers. On Skylake-SP, short calls are
 * bound by the wrapper, and long ones by accesses that straddle cache lines. Neither gains from
 * joining several vectors' masks, aligning the stores or mixing adc blocks in. Nor does Zen 4 from
 * summing the carries in mask registers, spreading them without a mask, or 256-bit vectors.
 */
#ifndef SHIM_KERNELS_ADDSUB_AVX512_H
#define SHIM_KERNELS_ADDSUB_AVX512_H

#define KERNEL avx512
#define KERNEL_EXTENSIONS "avx512f,avx512dq"
#define KERNEL_NEEDS CPU_AVX512
#define KERNEL_HAS_MASKS
#include "intrinsics.h"

enum { LANES = 8 };
typedef __m512i vector;

INLINE vector load(const uint64_t *p)
{
    return _mm512_loadu_si512((const vector *)p);
}

INLINE void store(uint64_t *p, vector x)
{
    _mm512_storeu_si512((vector *)p, x);
}

INLINE vector splat(long long x)
{
    return _mm512_set1_epi64(x);
}

INLINE vector plus(vector x, vector y)
{
    return _mm512_add_epi64(x, y);
}

INLINE vector minus(vector x, vector y)
{
    return _mm512_sub_epi64(x, y);
}

INLINE unsigned below(vector x, vector y)
{
    return KERNEL_MASK(_mm512_cmplt_epu64_mask(x, y));
}

INLINE unsigned same(vector x, vector y)
{
    return KERNEL_MASK(_mm512_cmpeq_epi64_mask(x, y));
}

INLINE vector carry_into(enum addsub_op op, vector x, unsigned bits)
{
    return _mm512_mask_sub_epi64(x, KERNEL_MASK((__mmask8)bits), x,
                                 splat(op == ADDSUB_ADD ? -1 : 1));
}

#include "vector.h"

#endif
