/* Fixed-window exponentiation over the multiplication kernels. */
#include "modexp.h"
#include "modmul.h"
#include "modmul_limbs.h"

#include <string.h>

enum {
    WINDOW_BITS = 5,
    TABLE_ENTRIES = 1 << WINDOW_BITS,
    /* More than the frames under modexp_x2_avx512 take, which is 8 KiB without optimisation. */
    STACK_WIPE_BYTES = 12288,
};

struct workspace {
    struct modmul_context context;
    vec power[MODMUL_MAX_VECTORS];
    vec factor[MODMUL_MAX_VECTORS];
    uint64_t limbs[2][MODEXP_MAX_LIMBS];
    vec table[]; /* base^i for each i below TABLE_ENTRIES, and then the context's powers */
};

static size_t table_vectors(const struct modmul_shape *shape)
{
    return TABLE_ENTRIES * (size_t)shape->vectors;
}

static size_t workspace_bytes(const struct modmul_shape *shape)
{
    return sizeof(struct workspace) +
           (table_vectors(shape) + modmul_powers_vectors(shape)) * sizeof(vec);
}

bool modexp_supports(size_t limbs)
{
    return modmul_shape_for(limbs) != NULL;
}

size_t modexp_scratch_bytes(size_t limbs)
{
    return workspace_bytes(modmul_shape_for(limbs)) + sizeof(vec) - 1;
}

static void fill_table(struct workspace *work, const struct modexp_half halves[2],
                       const struct modmul_shape *shape)
{
    const size_t stride = (size_t)shape->vectors;
    vec *table = work->table;
    const uint64_t one = 1;
    for (int half = 0; half < 2; half++) {
        modmul_from_limbs(table, half, &one, 1, shape);
        modmul_from_limbs(table + stride, half, halves[half].base, shape->limbs, shape);
    }
    for (size_t i = 2; i < TABLE_ENTRIES; i += 2) {
        vec *even = table + i * stride;
        shape->square(even, table + i / 2 * stride, &work->context);
        shape->multiply(even + stride, even, table + stride, &work->context);
    }
}

/* r = each half's entry for the `count` exponent bits at `start`. Every entry is read in full:
 * the masks are opaque vectors, since a masked load might not touch memory. */
static MODMUL_TARGET void select_entry(vec *r, const vec *table, const struct modexp_half halves[2],
                                       size_t start, int count, const struct modmul_shape *shape)
{
    enum { GROUP = 3 }; /* divides every shape's length */
    /* One bit for each half, which becomes the sign bit at the wanted entry. */
    const uint64_t top = UINT64_C(1) << 63;
    int64_t p = (int64_t)(top >> modmul_bits_at(halves[0].exponent, shape->limbs, start, count));
    int64_t q = (int64_t)(top >> modmul_bits_at(halves[1].exponent, shape->limbs, start, count));
    for (int v = 0; v < shape->vectors; v += GROUP) {
        __m512i found[GROUP] = {0};
        __m512i wanted = _mm512_set_epi64(q, p, q, p, q, p, q, p);
        const vec *entry = table + v;
        for (int i = 0; i < TABLE_ENTRIES; i++, entry += shape->vectors) {
            __m512i mask = wanted >> 63;
            VEC_OPAQUE(mask);
            wanted = _mm512_slli_epi64(wanted, 1);
            MODMUL_UNROLL
            for (int j = 0; j < GROUP; j++)
                found[j] |= mask & _mm512_castpd_si512(entry[j]);
        }
        MODMUL_UNROLL
        for (int j = 0; j < GROUP; j++)
            r[v + j] = _mm512_castsi512_pd(found[j]);
    }
}

static __attribute__((noinline)) void exponentiate(struct workspace *work,
                                                   const struct modexp_half halves[2],
                                                   size_t exponent_bits,
                                                   const struct modmul_shape *shape)
{
    for (int half = 0; half < 2; half++)
        modmul_from_limbs(work->context.modulus, half, halves[half].modulus, shape->limbs, shape);
    modmul_prepare(&work->context, work->table + table_vectors(shape), shape);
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

    modmul_reduce_fully(work->power, &work->context, shape);
    /* Both moduli are read before either result is written, since they may alias. */
    for (int half = 0; half < 2; half++)
        modmul_to_limbs(work->limbs[half], work->power, half, halves[half].modulus, shape);
    for (int half = 0; half < 2; half++)
        memcpy(halves[half].result, work->limbs[half], shape->limbs * sizeof(uint64_t));
}

/* Overwrites what the compiler spilled in the frames that exponentiate has just left. */
static __attribute__((noinline)) void wipe_stack(void)
{
    unsigned char frames[STACK_WIPE_BYTES];
    explicit_bzero(frames, sizeof frames);
}

static MODMUL_TARGET void wipe_registers(void)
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
    const struct modmul_shape *shape = modmul_shape_for(limbs);
    struct workspace *work = (void *)((char *)scratch + -(uintptr_t)scratch % sizeof(vec));
    exponentiate(work, halves, exponent_bits, shape);
    /* Registers first: a lazily bound call would save them on the stack. */
    wipe_registers();
    explicit_bzero(work, workspace_bytes(shape));
    wipe_stack();
}
