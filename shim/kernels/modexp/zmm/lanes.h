/* What the kernels on 512-bit vectors have in common. */
#ifndef SHIM_KERNELS_MODEXP_ZMM_LANES_H
#define SHIM_KERNELS_MODEXP_ZMM_LANES_H

#include "../vector.h"

enum { LANES = 8 };
typedef uint64_t lanes __attribute__((vector_size(64)));

/* Eight of the sixteen lanes in low and high, from `start` (0 to 8) on. */
VECTOR_INLINE("avx512f") lanes slide(lanes low, lanes high, int start)
{
#ifdef SHIM_PORTABLE
    lanes r;
    for (int i = 0; i < 8; i++)
        r[i] = (start + i < 8 ? low : high)[(start + i) % 8];
    return r;
#else
#define SLIDE_CASE(n)                                                                              \
    case n:                                                                                        \
        return (lanes)_mm512_alignr_epi64((__m512i)high, (__m512i)low, n)
    switch (start) {
        SLIDE_CASE(1);
        SLIDE_CASE(2);
        SLIDE_CASE(3);
        SLIDE_CASE(4);
        SLIDE_CASE(5);
        SLIDE_CASE(6);
        SLIDE_CASE(7);
    default:
        return start ? high : low;
    }
#undef SLIDE_CASE
#endif
}

/* All ones in the lanes below `count`. */
VECTOR_INLINE("avx512f") lanes lanes_below(int count)
{
    return (lanes)((lanes){0, 1, 2, 3, 4, 5, 6, 7} < (lanes){0} + (uint64_t)count);
}

/* The bits of `set` where the mask has ones, and of `clear` elsewhere. */
VECTOR_INLINE("avx512f") lanes blend(lanes mask, lanes set, lanes clear)
{
#ifdef SHIM_PORTABLE
    return (mask & set) | (~mask & clear);
#else
    return (lanes)_mm512_ternarylogic_epi64((__m512i)clear, (__m512i)mask, (__m512i)set, 0xb8);
#endif
}

#endif
