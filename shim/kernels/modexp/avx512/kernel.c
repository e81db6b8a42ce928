/* The kernel `avx512`: the arithmetic of ../fma on 512-bit vectors. */
#include "products.h"

#include "../../cpu.h"
#include "../fma/arithmetic.h"
#include "../zmm/look_up.h"

static FMA_TARGET void look_up(const struct modmul *m, void *r, const void *table, unsigned window,
                               const uint64_t *wanted)
{
    wipe_note_frame(m->deepest);
    const size_t vectors = m->number_bytes / sizeof(lanes);
    look_up_lanes(r, table, vectors, vectors, window,
                  m->moduli == 2 ? both_indices(wanted) : (lanes){0} + wanted[0]);
}

static FMA_TARGET void finish(const struct modmul *m)
{
    (void)m;
    wipe_registers();
}

static bool arithmetic(struct modmul *m, size_t limbs, size_t moduli)
{
    const bool fits = fma_arithmetic(m, avx512_shapes, limbs, moduli);
    m->look_up = look_up;
    m->finish = finish;
    return fits;
}

/*
 * A model of Skylake-SP, in per cent. The kernel's time is that of its shape. libcrypto's grows
 * with the length's square, and is a third longer off the multiples of 8 limbs. A public operation
 * is too short to pay for its set-up at 1024 bits, or for a lowered clock.
 */
static bool wins(enum modexp_job job, size_t limbs, unsigned features)
{
    const size_t room = fma_shape_for(avx512_shapes, limbs, job == MODEXP_PAIR ? 2 : 1)->form.limbs;
    const size_t lead = job == MODEXP_PAIR ? 165 : room == 16 ? 120 : 140, margin = 115;
    if ((features & CPU_ONE_FMA) ||
        (job == MODEXP_PUBLIC && (room == 16 || (features & CPU_SKYLAKE_SERVER))))
        return false;
    return lead * limbs * limbs * (limbs % 8 ? 4 : 3) >= margin * room * room * 3;
}

const struct modexp_kernel modexp_avx512 = {"avx512", VECTOR_NEEDS(CPU_AVX512), arithmetic, wins,
                                            NULL};
