/*
 * Reading a table at a secret index. Every entry is read in full: the masks are opaque vectors,
 * since a masked load might not touch memory.
 */
#ifndef SHIM_KERNELS_MODEXP_ZMM_LOOK_UP_H
#define SHIM_KERNELS_MODEXP_ZMM_LOOK_UP_H

#include <stddef.h>

#include "../modmul.h"
#include "lanes.h"

/* One index in the even lanes, and the other in the odd. */
VECTOR_INLINE("avx512f") lanes both_indices(const uint64_t wanted[2])
{
    return blend(-(lanes){0, 1, 0, 1, 0, 1, 0, 1}, (lanes){0} + wanted[1], (lanes){0} + wanted[0]);
}

/* A mask for each bit of the index. */
VECTOR_INLINE("avx512f") void index_masks(lanes bit[MAX_WINDOW], lanes index)
{
    typedef int64_t signed_lanes __attribute__((vector_size(64)));
    UNROLL
    for (int i = 0; i < MAX_WINDOW; i++) {
        bit[i] = (lanes)((signed_lanes)(index << (63 - i)) >> 63);
        VECTOR_OPAQUE(bit[i]);
    }
}

/* Of eight vectors, `step` apart, the one that three masks spell. */
VECTOR_INLINE("avx512f") lanes one_of_eight(const lanes *from, size_t step, const lanes *bit)
{
    lanes found[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        found[i] = blend(bit[0], from[(2 * i + 1) * step], from[2 * i * step]);
    return blend(bit[2], blend(bit[1], found[3], found[2]), blend(bit[1], found[1], found[0]));
}

/* Likewise of 2^window vectors, for a window of 3 to MAX_WINDOW bits. */
VECTOR_INLINE("avx512f")
lanes one_of_table(const lanes *from, size_t step, const lanes *bit, size_t window)
{
    lanes found = one_of_eight(from, step, bit);
    if (window > 3)
        found = blend(bit[3], one_of_eight(from + 8 * step, step, bit), found);
    if (window > 4)
        found = blend(bit[4],
                      blend(bit[3], one_of_eight(from + 24 * step, step, bit),
                            one_of_eight(from + 16 * step, step, bit)),
                      found);
    return found;
}

/* Each lane of r[vectors] comes from the entry that its lane of `index` names. */
VECTOR_INLINE("avx512f")
void look_up_lanes(lanes *r, const lanes *table, size_t vectors, size_t step, size_t window,
                   lanes index)
{
    lanes bit[MAX_WINDOW];
    index_masks(bit, index);
    for (size_t v = 0; v < vectors; v++)
        r[v] = one_of_table(table + v, step, bit, window);
}

#endif
