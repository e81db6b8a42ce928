/* Limbs to digits and back. `bits`, at most 52, is a constant, so that the shifts are too. */
#ifndef SHIM_KERNELS_MODEXP_IFMA_CONVERSIONS_H
#define SHIM_KERNELS_MODEXP_IFMA_CONVERSIONS_H

#include "operations.h"

/* r = x[limbs] * 2^shift, in exact digits, for shift < bits. */
IFMA_INLINE void from_limbs(lanes *r, size_t vectors, const uint64_t *x, size_t limbs,
                            unsigned bits, unsigned shift)
{
    const uint64_t mask = (UINT64_C(1) << bits) - 1;
    /* Eight digits are `bits` bytes, so every vector is cut from its bytes in the same way. */
    const long before = (shift + 7) / 8, size = (long)(limbs * sizeof *x);
    const lanes bit = (lanes){0, 1, 2, 3, 4, 5, 6, 7} * bits + (uint64_t)(8 * before - shift);
    const lanes index = bit >> 6, down = bit & 63, up = 63 - down;
    long at = -before;
    for (size_t v = 0; v < vectors; v++, at += bits) {
        const long left = size - at;
        const uint64_t inside = left >= 64 ? UINT64_MAX : left > 0 ? (UINT64_C(1) << left) - 1 : 0;
        const lanes near = load_bytes((uintptr_t)x + at, v ? inside : inside >> before << before);
        r[v] = (pick(near, near, index) >> down | pick(near, near, index + 1) << 1 << up) & mask;
    }
}

/* r[bits * vectors + 8] = x, from columns below 2^63. */
IFMA_INLINE void to_bytes(unsigned char *r, const lanes *x, size_t vectors, unsigned bits)
{
    const digit *columns = (const digit *)x;
    uint64_t carried = 0;
    for (size_t v = 0; v < vectors; v++, columns += 8, r += bits) {
        uint64_t pending = 0;
        UNROLL
        for (unsigned i = 0; i < 8; i++) {
            const unsigned at = i * bits / 8, next = (i + 1) * bits / 8;
            carried += columns[i];
            pending |= (carried & ((UINT64_C(1) << bits) - 1)) << i * bits % 8;
            carried >>= bits;
            memcpy(r + at, &pending, sizeof pending);
            pending >>= 8 * (next - at);
        }
    }
    memcpy(r, &carried, sizeof carried);
}

#endif
