/* The kernel `avx2`: the arithmetic of ../fma on 256-bit vectors. */
#include <xmmintrin.h>

#include "products.h"

#include "../../cpu.h"
#include "../fma/arithmetic.h"

#define DEFINE_PRODUCTS(moduli)                                                                    \
    static void multiply_##moduli(const struct modmul *m, void *r, const void *a, const void *b)   \
    {                                                                                              \
        avx2_product_##moduli(m, a, b);                                                            \
        avx2_fold_##moduli(m, r);                                                                  \
    }                                                                                              \
    static void square_##moduli(const struct modmul *m, void *r, const void *a)                    \
    {                                                                                              \
        avx2_square_##moduli(m, a);                                                                \
        avx2_fold_##moduli(m, r);                                                                  \
    }
DEFINE_PRODUCTS(1)
DEFINE_PRODUCTS(2)

#ifndef SHAPES
#define SHAPES(X)                                                                                  \
    X(2, 9, 13, 14)                                                                                \
    X(2, 12, 17, 18) X(2, 16, 22, 22) X(2, 20, 28, 28) X(2, 24, 33, 34) X(2, 29, 40, 20)           \
        X(2, 32, 44, 22) X(1, 16, 23, 24) X(1, 21, 30, 30) X(1, 24, 34, 34) X(1, 29, 41, 42)       \
            X(1, 32, 45, 46) X(1, 37, 52, 28) X(1, 40, 56, 28) X(1, 44, 62, 32) X(1, 48, 67, 36)   \
                X(1, 52, 73, 28) X(1, 57, 80, 28) X(1, 60, 84, 28) X(1, 65, 91, 24)
#endif
#define SHAPE(moduli, limbs, k, stage)                                                             \
    &(const struct fma_shape){{moduli, limbs, AVX2_BITS(moduli), k, stage, (stage) + 2},           \
                              multiply_##moduli,                                                   \
                              square_##moduli},
static const struct fma_shape *const shapes[] = {SHAPES(SHAPE) NULL};

/* To nearest, with no trap, and with every flag raised already. */
enum { OUR_MXCSR = 0x1fbf };

static void prepare(const struct modmul *m, const struct modexp_term *terms, void *spare)
{
    avx2_context_of(m)->callers_mxcsr = _mm_getcsr();
    _mm_setcsr(OUR_MXCSR);
    fma_prepare(m, terms, spare);
    avx2_prepare_fold(m);
}

static FMA_TARGET void finish(const struct modmul *m)
{
    wipe_registers();
    _mm_setcsr(avx2_context_of(m)->callers_mxcsr);
}

/* Every entry is read in full. A number has at least BLOCK vectors, and its last block may overlap
 * the one before. */
static FMA_TARGET void look_up(const struct modmul *m, void *r, const void *table, unsigned window,
                               const uint64_t *wanted)
{
    enum { BLOCK = 6 };
    wipe_note_frame(m->deepest);
    const size_t vectors = m->number_bytes / sizeof(lanes);
    const uint64_t second = wanted[m->moduli - 1];
    for (size_t next = 0; next < vectors; next += BLOCK) {
        const size_t v = next + BLOCK < vectors ? next : vectors - BLOCK;
        const lanes *entry = (const lanes *)table + v;
        lanes found[BLOCK] = {0}, distance = {wanted[0], second, wanted[0], second};
        for (size_t i = 0; i < (size_t)1 << window; i++, entry += vectors, distance -= 1) {
            lanes mask = (lanes)(distance == 0);
            VECTOR_OPAQUE(mask);
            UNROLL
            for (int g = 0; g < BLOCK; g++)
                found[g] |= entry[g] & mask;
        }
        UNROLL
        for (int g = 0; g < BLOCK; g++)
            ((lanes *)r)[v + g] = found[g];
    }
}

static bool arithmetic(struct modmul *m, size_t limbs, size_t moduli)
{
    if (!fma_arithmetic(m, shapes, limbs, moduli))
        return false;
    m->context_bytes += sizeof(struct avx2_context);
    m->prepare = prepare;
    m->look_up = look_up;
    m->finish = finish;
#ifdef WIN
    m->widest_window = WIN;
#endif
    return true;
}

static bool wins(enum modexp_job job, size_t limbs, unsigned features)
{
    return (features & CPU_ZEN3) && limbs >= (job == MODEXP_PAIR ? 8 : 16);
}

const struct modexp_kernel modexp_avx2 = {"avx2", VECTOR_NEEDS(CPU_AVX2 | CPU_FMA), arithmetic,
                                          wins, NULL};
