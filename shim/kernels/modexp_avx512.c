/* Fixed-window exponentiation over the Montgomery kernels. */
#include "modexp.h"
#include "mont.h"
#include "mont_limbs.h"

#include <string.h>

enum {
    WINDOW_BITS = 5,
    TABLE_ENTRIES = 1 << WINDOW_BITS,
    /* More than the frames under modexp_x2_avx512 take in an optimised build. */
    STACK_WIPE_BYTES = 4096,
};

struct workspace {
    struct mont_context context;
    vec power[MONT_MAX_VECTORS];
    vec factor[MONT_MAX_VECTORS];
    uint64_t limbs[2][MODEXP_MAX_LIMBS + 1];
    vec table[]; /* base^i * R for each i below TABLE_ENTRIES */
};

static size_t workspace_bytes(const struct mont_shape *shape)
{
    return sizeof(struct workspace) + TABLE_ENTRIES * (size_t)shape->vectors * sizeof(vec);
}

bool modexp_supports(size_t limbs)
{
    return mont_shape_for(limbs) != NULL;
}

size_t modexp_scratch_bytes(size_t limbs)
{
    return workspace_bytes(mont_shape_for(limbs)) + sizeof(vec) - 1;
}

static void set_one(vec *r, const struct mont_shape *shape)
{
    const uint64_t one = 1;
    for (int half = 0; half < 2; half++)
        mont_from_limbs(r, half, &one, 1, shape);
}

static void load_moduli(struct workspace *work, const struct modexp_half halves[2],
                        const struct mont_shape *shape)
{
    for (int half = 0; half < 2; half++) {
        mont_from_limbs(work->power, half, halves[half].modulus, shape->limbs, shape);
        mont_negated_inverse(work->limbs[0], halves[half].modulus, shape->limbs, work->limbs[1]);
        mont_from_limbs(work->factor, half, work->limbs[0], shape->limbs + 1, shape);
    }
    shape->spread(&work->context.modulus, work->power);
    shape->spread(&work->context.inverse, work->factor);
}

/* work->power = R^2, as the Montgomery form of 2 raised to the public power log2(R). */
static void find_r_squared(struct workspace *work, const struct modexp_half halves[2],
                           const struct mont_shape *shape)
{
    const unsigned log_r = (unsigned)(shape->digits * shape->digit_bits);
    for (int half = 0; half < 2; half++) {
        mont_power_of_two(work->limbs[0], log_r + 1, halves[half].modulus, shape->limbs,
                          work->limbs[1]);
        mont_from_limbs(work->factor, half, work->limbs[0], shape->limbs, shape);
    }
    memcpy(work->power, work->factor, (size_t)shape->vectors * sizeof(vec));
    for (int bit = 30 - __builtin_clz(log_r); bit >= 0; bit--) {
        shape->square(work->power, work->power, &work->context);
        if (log_r >> bit & 1)
            shape->multiply(work->power, work->power, work->factor, &work->context);
    }
}

/* Expects R^2 in work->power. */
static void fill_table(struct workspace *work, const struct modexp_half halves[2],
                       const struct mont_shape *shape)
{
    const size_t stride = (size_t)shape->vectors;
    vec *table = work->table;
    set_one(work->factor, shape);
    shape->multiply(table, work->factor, work->power, &work->context);
    for (int half = 0; half < 2; half++)
        mont_from_limbs(work->factor, half, halves[half].base, shape->limbs, shape);
    shape->multiply(table + stride, work->factor, work->power, &work->context);
    for (size_t i = 2; i < TABLE_ENTRIES; i += 2) {
        vec *even = table + i * stride;
        shape->square(even, table + i / 2 * stride, &work->context);
        shape->multiply(even + stride, even, table + stride, &work->context);
    }
}

/* r = each half's entry for the `count` exponent bits at `start`. Every entry is read in full:
 * the masks are opaque vectors, since a masked load might not touch memory. */
static MONT_TARGET void select_entry(vec *r, const vec *table, const struct modexp_half halves[2],
                                     size_t start, int count, const struct mont_shape *shape)
{
    enum { GROUP = 3 }; /* divides every shape's length */
    const int64_t p = (int64_t)mont_bits_at(halves[0].exponent, shape->limbs, start, count);
    const int64_t q = (int64_t)mont_bits_at(halves[1].exponent, shape->limbs, start, count);
    for (int k = 0; k < shape->vectors; k += GROUP) {
        __m512i found[GROUP] = {0};
        __m512i remaining = _mm512_set_epi64(q, p, q, p, q, p, q, p);
        const vec *entry = table + k;
        for (int i = 0; i < TABLE_ENTRIES; i++, entry += shape->vectors) {
            /* Only the step from 0 to -1 sets the sign bit anew. */
            __m512i mask = (~remaining & (remaining - 1)) >> 63;
            VEC_OPAQUE(mask);
            remaining -= 1;
            MONT_UNROLL
            for (int j = 0; j < GROUP; j++)
                found[j] |= mask & _mm512_castpd_si512(entry[j]);
        }
        MONT_UNROLL
        for (int j = 0; j < GROUP; j++)
            r[k + j] = _mm512_castsi512_pd(found[j]);
    }
}

static __attribute__((noinline)) void exponentiate(struct workspace *work,
                                                   const struct modexp_half halves[2],
                                                   size_t exponent_bits,
                                                   const struct mont_shape *shape)
{
    load_moduli(work, halves, shape);
    find_r_squared(work, halves, shape);
    fill_table(work, halves, shape);

    size_t start = (exponent_bits - 1) / WINDOW_BITS * WINDOW_BITS;
    select_entry(work->power, work->table, halves, start, (int)(exponent_bits - start), shape);
    while (start > 0) {
        start -= WINDOW_BITS;
        select_entry(work->factor, work->table, halves, start, WINDOW_BITS, shape);
        for (int i = 0; i < WINDOW_BITS; i++)
            shape->square(work->power, work->power, &work->context);
        shape->multiply(work->power, work->power, work->factor, &work->context);
    }

    set_one(work->factor, shape);
    shape->multiply(work->power, work->power, work->factor, &work->context);
    /* Both moduli are read before either result is written, since they may alias. */
    for (int half = 0; half < 2; half++)
        mont_to_limbs(work->limbs[half], work->power, half, halves[half].modulus, shape);
    for (int half = 0; half < 2; half++)
        memcpy(halves[half].result, work->limbs[half], shape->limbs * sizeof(uint64_t));
}

/* Overwrites what the compiler spilled in the frames that exponentiate has just left. */
static __attribute__((noinline)) void wipe_stack(void)
{
    unsigned char frames[STACK_WIPE_BYTES];
    explicit_bzero(frames, sizeof frames);
}

static MONT_TARGET void wipe_registers(void)
{
#ifndef SHIM_SIMDE
    __asm__ volatile(".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n\t"
                     "vpxord %%zmm\\n, %%zmm\\n, %%zmm\\n\n\t"
                     ".endr" ::
                         : "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23",
                           "xmm24", "xmm25", "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31");
    _mm256_zeroall();
#endif
}

void modexp_x2_avx512(const struct modexp_half halves[2], size_t limbs, size_t exponent_bits,
                      void *scratch)
{
    const struct mont_shape *shape = mont_shape_for(limbs);
    struct workspace *work = (void *)((char *)scratch + -(uintptr_t)scratch % sizeof(vec));
    exponentiate(work, halves, exponent_bits, shape);
    /* Registers first: a lazily bound call would save them on the stack. */
    wipe_registers();
    explicit_bzero(work, workspace_bytes(shape));
    wipe_stack();
}
