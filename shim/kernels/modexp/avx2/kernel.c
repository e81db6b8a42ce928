/* The kernel `avx2`: the arithmetic of ../fma on 256-bit vectors. */
#include <xmmintrin.h>

#include "context.h"
#include "powers.h"
#include "products.h"

#include "../../cpu.h"
#include "../../mxcsr.h"
#include "../fma/arithmetic.h"

static void prepare(const struct modmul *m, const struct modexp_term *terms, void *spare)
{
    (void)spare;
    avx2_context_of(m)->callers_mxcsr = _mm_getcsr();
    _mm_setcsr(MXCSR_STEADY); /* on every CPU, for its rounding */
    fma_set_modulus(m, terms);
    avx2_make_powers(m);
}

static void finish(const struct modmul *m)
{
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
    if (!fma_arithmetic(m, avx2_shapes, limbs, moduli))
        return false;
    m->context_bytes += sizeof(struct avx2_context);
    m->prepare = prepare;
    m->look_up = look_up;
    m->finish = finish;
    return true;
}

/* Timed on Zen 3, and elsewhere by `make model`. libcrypto's IFMA code is in neither. */
static bool wins(enum modexp_job job, size_t limbs, unsigned features)
{
    if (features & (CPU_IFMA | CPU_AVX_IFMA))
        return false;
    if (features & CPU_ZEN3)
        return limbs >= (job == MODEXP_PAIR ? 6 : 13);
    const unsigned modelled = job == MODEXP_DOUBLE ? CPU_ZEN2 : CPU_ZEN2 | CPU_INTEL_CORE;
    return (features & modelled) && limbs >= (job == MODEXP_PAIR ? 14 : 29);
}

const struct modexp_kernel modexp_avx2 = {.name = "avx2",
                                          .needs = VECTOR_NEEDS(CPU_AVX2 | CPU_FMA),
                                          .arithmetic = arithmetic,
                                          .wins = wins,
                                          .limbs_for_any_exponent = 33};
