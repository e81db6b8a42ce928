/* The kernel `avx512`: the arithmetic of ../fma on 512-bit vectors. */
#include "products.h"

#include "../../cpu.h"
#include "../fma/arithmetic.h"
#include "../zmm/look_up.h"

/* x *= B, for x of k digits. */
static FMA_TARGET void shift_up(vec *x, struct fma_form f)
{
    vec previous = {0};
    for (int v = 0; v < FMA_VECTORS(f, f.k + 1); v++) {
        vec current = x[v];
        x[v] = moved_up(previous, current, 1, f);
        previous = current;
    }
}

/* Each power is the last times B, less the nearest multiple of N. */
static FMA_TARGET void prepare(const struct modmul *m, const struct modexp_term *terms, void *spare)
{
    (void)spare;
    struct fma_context *context = m->context;
    const struct fma_form f = *fma_form_of(m);
    fma_set_modulus(m, terms);
    vec *x = context->product, *powers = context->powers;
    memset(x, 0, sizeof context->product);
    for (int i = 0; i < f.moduli; i++)
        ((real_digit *)x)[(f.k - 1) * f.moduli + i] = 1;
    for (int j = 0; j < f.powers; j++) {
        shift_up(x, f);
        subtract_nearest_multiple(x, context, f);
        for (int v = 0; v < FMA_VECTORS(f, f.k); v++)
            *powers++ = x[v];
    }
}

static FMA_TARGET void look_up(const struct modmul *m, void *r, const void *table, unsigned window,
                               const uint64_t *wanted)
{
    wipe_note_frame(m->deepest);
    const size_t vectors = m->number_bytes / sizeof(lanes);
    look_up_lanes(r, table, vectors, vectors, window,
                  m->moduli == 2 ? both_indices(wanted) : (lanes){0} + wanted[0]);
}

static bool arithmetic(struct modmul *m, size_t limbs, size_t moduli)
{
    const bool fits = fma_arithmetic(m, avx512_shapes, limbs, moduli);
    m->prepare = prepare;
    m->look_up = look_up;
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

const struct modexp_kernel modexp_avx512 = {.name = "avx512",
                                            .needs = VECTOR_NEEDS(CPU_AVX512),
                                            .arithmetic = arithmetic,
                                            .wins = wins,
                                            .limbs_for_any_exponent = 16};
