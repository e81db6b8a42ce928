/*
 * The FMA kernel, `avx512`: its set-up, and the ways between limbs and digits. It works modulo
 * N = modulus * 2^s, with s such that N fills its shape.
 */
#include <string.h>

#include "../../cpu.h"
#include "../../limbs.h"
#include "../../limbs_divide.h"
#include "fma.h"

enum { SCALED, RESULT, SCRATCH }; /* the context's limbs */

static const struct fma_form *form_of(const struct modmul *m)
{
    return &((const struct fma_shape *)m->shape)->form;
}

/* Sets number `which` of r to a normal form of x[limbs]. */
static void from_limbs(void *r, size_t which, const uint64_t *x, size_t limbs, struct fma_form f)
{
    real_digit *digits = (real_digit *)r + which;
    int64_t carry = 0;
    for (size_t i = 0; i <= (size_t)f.k; i++) {
        int64_t digit = (int64_t)limbs_bits_at(x, limbs, i * f.bits, f.bits) + carry;
        carry = (digit + (INT64_C(1) << (f.bits - 1))) >> f.bits;
        digits[i * f.moduli] = (double)(digit - (carry << f.bits));
    }
}

/* r = number `which` of a, brought from (-N, N) into [0, N). */
static void to_limbs(uint64_t *r, const void *a, size_t which, const uint64_t *n, struct fma_form f)
{
    const real_digit *digits = (const real_digit *)a + which;
    __int128 pending = 0;
    int pending_bits = 0;
    size_t written = 0;
    for (size_t i = 0; i < (size_t)f.k; i++) {
        pending +=
            (__int128)(int64_t)digits[i * f.moduli] * (__int128)(UINT64_C(1) << pending_bits);
        pending_bits += f.bits;
        if (pending_bits >= 64) {
            r[written++] = (uint64_t)pending;
            pending >>= 64;
            pending_bits -= 64;
        }
    }
    /* The digits exceed the limbs by less than one, so all are written, and the sign is left. */
    limbs_add_masked(r, r, n, limb_mask((uint64_t)pending >> 63), f.limbs);
}

static void prepare(const struct modmul *m, const struct modexp_term *terms, lanes *spare)
{
    (void)spare;
    struct fma_context *context = (void *)m->context;
    const struct fma_form *f = form_of(m);
    for (size_t i = 0; i < m->moduli; i++) {
        const uint64_t *modulus = terms[i].modulus;
        uint64_t *scaled = context->limbs[i][SCALED];
        limbs_shift_left(scaled + f->limbs - m->limbs, modulus,
                         63 - limb_top_bit(modulus[m->limbs - 1]), m->limbs);
        from_limbs(context->modulus, i, scaled, f->limbs, *f);
    }
    fma_prepare(context, f);
}

static void enter(const struct modmul *m, lanes *r, const uint64_t *const *x)
{
    const uint64_t one = 1;
    for (size_t i = 0; i < m->moduli; i++)
        from_limbs(r, i, x ? x[i] : &one, x ? m->limbs : 1, *form_of(m));
}

static void leave(const struct modmul *m, const struct modexp_term *terms, lanes *a,
                  const uint64_t *const *x, lanes *spare)
{
    struct fma_context *context = (void *)m->context;
    const struct fma_form *f = form_of(m);
    if (x) {
        enter(m, spare, x);
        m->multiply(m, a, a, spare);
    }
    fma_reduce_fully((vec *)a, context, f);
    for (size_t i = 0; i < m->moduli; i++) {
        uint64_t *result = context->limbs[i][RESULT];
        to_limbs(result, a, i, context->limbs[i][SCALED], *f);
        limbs_divide(result, result, f->limbs, terms[i].modulus, m->limbs,
                     context->limbs[i][SCRATCH]);
    }
    /* Both moduli are read before either result is written, since they may alias. */
    for (size_t i = 0; i < m->moduli; i++)
        memcpy(terms[i].result, context->limbs[i][RESULT], m->limbs * sizeof(uint64_t));
}

static bool arithmetic(struct modmul *m, size_t limbs, size_t moduli)
{
    const struct fma_shape *shape = fma_shape_for(limbs, moduli);
    if (!shape)
        return false;
    const struct fma_form f = shape->form;
    *m = (struct modmul){.limbs = limbs,
                         .moduli = moduli,
                         .parts = 1,
                         .vectors = FMA_VECTORS(f, f.k + 1),
                         .stride = FMA_VECTORS(f, f.k + 1),
                         .context_vectors = sizeof(struct fma_context) / sizeof(vec) +
                                            (size_t)FMA_POWERS(f) * FMA_VECTORS(f, f.k),
                         .shape = shape,
                         .prepare = prepare,
                         .enter = enter,
                         .multiply = shape->multiply,
                         .square = shape->square,
                         .leave = leave};
    return true;
}

/*
 * A model of Skylake-SP, in per cent. The kernel's time is that of its shape. libcrypto's grows
 * with the length's square, and is a third longer off the multiples of 8 limbs. A public operation
 * is too short to pay for its set-up at 1024 bits, or for a lowered clock.
 */
static bool wins(enum modexp_job job, size_t limbs, unsigned features)
{
    const size_t room = fma_shape_for(limbs, job == MODEXP_PAIR ? 2 : 1)->form.limbs;
    const size_t lead = job == MODEXP_PAIR ? 165 : room == 16 ? 120 : 140, margin = 115;
    if ((features & CPU_ONE_FMA) ||
        (job == MODEXP_PUBLIC && (room == 16 || (features & CPU_SKYLAKE_SERVER))))
        return false;
    return lead * limbs * limbs * (limbs % 8 ? 4 : 3) >= margin * room * room * 3;
}

const struct modexp_kernel modexp_avx512 = {"avx512", VECTOR_NEEDS(CPU_AVX512), arithmetic, wins,
                                            NULL};
