/*
 * The set-up and the way out. The arithmetic is modulo N = modulus * 2^s, with s such that N fills
 * its shape.
 */
#ifndef SHIM_KERNELS_MODEXP_FMA_ARITHMETIC_H
#define SHIM_KERNELS_MODEXP_FMA_ARITHMETIC_H

#include <string.h>

#include "../../limbs.h"
#include "../../limbs_divide.h"
#include "divide.h"

enum { SCALED, RESULT, SCRATCH }; /* the context's limbs */

/* Sets all of the context but its powers. */
static void fma_set_modulus(const struct modmul *m, const struct modexp_term *terms)
{
    struct fma_context *context = m->context;
    const struct fma_form *f = fma_form_of(m);
    for (size_t i = 0; i < m->moduli; i++) {
        const uint64_t *modulus = terms[i].modulus;
        uint64_t *scaled = context->limbs[i][SCALED];
        limbs_shift_left(scaled + f->limbs - m->limbs, modulus,
                         63 - limb_top_bit(modulus[m->limbs - 1]), m->limbs);
        fma_from_limbs(context->modulus, i, scaled, f->limbs, *f);
    }
    fma_set_reciprocal(context, f);
}

static void fma_leave(const struct modmul *m, const struct modexp_term *terms, void *a,
                      const uint64_t *const *x, void *spare)
{
    struct fma_context *context = m->context;
    const struct fma_form *f = fma_form_of(m);
    if (x) {
        fma_enter(m, spare, x);
        m->multiply(m, a, a, spare);
    }
    fma_reduce_fully(a, context, f);
    for (size_t i = 0; i < m->moduli; i++) {
        uint64_t *result = context->limbs[i][RESULT];
        fma_to_limbs(result, a, i, context->limbs[i][SCALED], *f);
        limbs_divide(result, result, f->limbs, terms[i].modulus, m->limbs,
                     context->limbs[i][SCRATCH]);
    }
    /* Both moduli are read before either result is written, since they may alias. */
    for (size_t i = 0; i < m->moduli; i++)
        memcpy(terms[i].result, context->limbs[i][RESULT], m->limbs * sizeof(uint64_t));
}

/* As a kernel's `arithmetic`, but for prepare, look_up and any finish. */
static bool fma_arithmetic(struct modmul *m, const struct fma_shape *const *shapes, size_t limbs,
                           size_t moduli)
{
    const struct fma_shape *shape = fma_shape_for(shapes, limbs, moduli);
    if (!shape)
        return false;
    const struct fma_form f = shape->form;
    *m = (struct modmul){.limbs = limbs,
                         .moduli = moduli,
                         .context_bytes = sizeof(struct fma_context) +
                                          sizeof(vec) * f.powers * FMA_VECTORS(f, f.k),
                         .number_bytes = sizeof(vec) * FMA_VECTORS(f, f.k + 1),
                         .widest_window = MAX_WINDOW,
                         .shape = shape,
                         .enter = fma_enter,
                         .multiply = shape->multiply,
                         .square = shape->square,
                         .leave = fma_leave};
    return true;
}

#endif
