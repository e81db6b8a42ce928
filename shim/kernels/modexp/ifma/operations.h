/* The vector operations under the IFMA kernel. A vector holds eight digits or columns. */
#ifndef SHIM_KERNELS_MODEXP_IFMA_OPERATIONS_H
#define SHIM_KERNELS_MODEXP_IFMA_OPERATIONS_H

#include <string.h>

#include "../zmm/lanes.h"

#define IFMA_TARGET VECTOR_TARGET("avx512f,avx512bw,avx512dq,avx512ifma")
#define IFMA_INLINE VECTOR_INLINE("avx512f,avx512bw,avx512dq,avx512ifma")

enum { DIGIT_BITS = 51, ALL_LANES = 0xff };
#define DIGIT_MASK ((UINT64_C(1) << DIGIT_BITS) - 1)
/* No digit reaches this: a carry is at most a column's top 13 bits. */
#define DIGIT_LIMIT (DIGIT_MASK + (1 << 13))
#define ZEROS ((lanes){0})

#ifdef SHIM_PORTABLE

IFMA_INLINE lanes add_half_product(lanes sum, unsigned mask, lanes a, lanes b, int shift)
{
    const uint64_t low_52 = (UINT64_C(1) << 52) - 1;
    for (int i = 0; i < 8; i++)
        if (mask >> i & 1)
            sum[i] +=
                (uint64_t)((unsigned __int128)(a[i] & low_52) * (b[i] & low_52) >> shift) & low_52;
    return sum;
}
#define raw_low(sum, mask, a, b) add_half_product(sum, mask, a, b, 0)
#define raw_high(sum, mask, a, b) add_half_product(sum, mask, a, b, 52)

IFMA_INLINE lanes pick(lanes low, lanes high, lanes from)
{
    lanes r;
    for (int i = 0; i < 8; i++)
        r[i] = (from[i] & 8 ? high : low)[from[i] & 7];
    return r;
}
#define first_lane(v) (ZEROS + (v)[0])
#define first_two(v) pick(v, ZEROS, (lanes){0, 1, 0, 1, 0, 1, 0, 1})
#define spread_two(x, i) pick((x)[(i) / 4], ZEROS, (lanes){0, 1, 0, 1, 0, 1, 0, 1} + 2 * ((i) % 4))

#define first_shifted(v, bits) ((lanes){(v)[0] >> (bits)})

IFMA_INLINE lanes load_bytes(uintptr_t address, uint64_t mask)
{
    lanes r = {0};
    for (int i = 0; i < 64; i++)
        if (mask >> i & 1)
            ((unsigned char *)&r)[i] = *(const unsigned char *)(address + i);
    return r;
}

#else

/* With the intrinsics, gcc copies the sums from register to register. */
#define HALF_PRODUCT(name, instruction)                                                            \
    IFMA_INLINE lanes name(lanes sum, unsigned mask, lanes a, lanes b)                             \
    {                                                                                              \
        if (mask == ALL_LANES)                                                                     \
            __asm__ volatile(instruction " %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));              \
        else                                                                                       \
            __asm__ volatile(instruction " %2, %1, %0%{%3%}"                                       \
                             : "+v"(sum)                                                           \
                             : "v"(a), "v"(b), "Yk"((__mmask8)mask));                              \
        return sum;                                                                                \
    }
HALF_PRODUCT(raw_low, "vpmadd52luq")
HALF_PRODUCT(raw_high, "vpmadd52huq")

/* Lane i is number from[i] of the sixteen in low and high. */
IFMA_INLINE lanes pick(lanes low, lanes high, lanes from)
{
    return (lanes)_mm512_permutex2var_epi64((__m512i)low, (__m512i)from, (__m512i)high);
}
#define first_lane(v) (lanes) _mm512_broadcastq_epi64(_mm512_castsi512_si128((__m512i)(v)))

/* Lanes 0 and 1, or digits 2 i and 2 i + 1, four times over. */
#define first_two(v) (lanes) _mm512_broadcast_i32x4(_mm512_castsi512_si128((__m512i)(v)))
#define spread_two(x, i) (lanes) _mm512_broadcast_i32x4(((const __m128i *)(x))[i])

/* Lane 0 shifted right, and zeros. */
#define first_shifted(v, bits) (lanes) _mm512_maskz_srli_epi64(1, (__m512i)(v), bits)

/* The bytes of `mask`, and zeros for the rest, which are not touched. */
IFMA_INLINE lanes load_bytes(uintptr_t address, uint64_t mask)
{
    return (lanes)_mm512_maskz_loadu_epi8(mask, (const void *)address);
}

#endif

typedef uint64_t unaligned_lanes __attribute__((vector_size(64), aligned(8), may_alias));
typedef uint64_t digit __attribute__((may_alias));

/* Digits i to i + 7. */
IFMA_INLINE lanes window(const lanes *x, long i)
{
    return *(const unaligned_lanes *)((const digit *)x + i);
}

/* Digit i in every lane. */
IFMA_INLINE lanes spread(const lanes *x, long i)
{
    return ZEROS + ((const digit *)x)[i];
}

/* Adds the low 52 bits of a * b, in the lanes of `mask`. The multiplier reads 52 bits of each. */
IFMA_INLINE lanes add_low(lanes sum, unsigned mask, lanes a, lanes b)
{
    CHECK_LANES(!(mask >> lane & 1) || (a[lane] < DIGIT_LIMIT && b[lane] < DIGIT_LIMIT));
    return raw_low(sum, mask, a, b);
}

/* Adds the rest of it, which belongs one column up and counts twice there. */
IFMA_INLINE lanes add_high(lanes sum, unsigned mask, lanes a, lanes b)
{
    CHECK_LANES(!(mask >> lane & 1) || (a[lane] < DIGIT_LIMIT && b[lane] < DIGIT_LIMIT));
    return raw_high(sum, mask, a, b);
}

/* Eight columns: low[i] + 2 high[i - 1]. */
struct sums {
    lanes low, high;
};

IFMA_INLINE void add_product(struct sums *sums, lanes a, lanes b)
{
    sums->low = add_low(sums->low, ALL_LANES, a, b);
    sums->high = add_high(sums->high, ALL_LANES, a, b);
}

/* Sums to columns. Called in rising order, from *below = 0. */
IFMA_INLINE lanes join(struct sums sums, lanes *below)
{
    const lanes high = slide(*below, sums.high, 7);
    *below = sums.high;
    return sums.low + high + high;
}

/* Columns to digits. A carry moves one place and stops. Called in rising order, from *below = 0. */
IFMA_INLINE lanes carry(lanes columns, lanes *below)
{
    CHECK_LANES(columns[lane] < UINT64_C(3) << 62);
    const lanes carries = columns >> DIGIT_BITS;
    const lanes digits = (columns & DIGIT_MASK) + slide(*below, carries, 7);
    *below = carries;
    return digits;
}

/* The squares of a's digits, as two vectors of columns. */
IFMA_INLINE void diagonal(lanes columns[2], lanes a)
{
    const lanes low = add_low(ZEROS, ALL_LANES, a, a), high = add_high(ZEROS, ALL_LANES, a, a);
    columns[0] = pick(low, high + high, (lanes){0, 8, 1, 9, 2, 10, 3, 11});
    columns[1] = pick(low, high + high, (lanes){4, 12, 5, 13, 6, 14, 7, 15});
}

/* In every lane, the digit q that makes column 0 plus q N a multiple of B. */
IFMA_INLINE lanes quotient(lanes columns, lanes negated_inverse)
{
    return first_lane(raw_low(ZEROS, ALL_LANES, columns, negated_inverse) & DIGIT_MASK);
}

/* What column 0 hands on when it is dropped. */
IFMA_INLINE lanes carry_of_first(lanes columns)
{
    CHECK_LANES((columns[0] & DIGIT_MASK) == 0);
    return first_shifted(columns, DIGIT_BITS);
}

#endif
