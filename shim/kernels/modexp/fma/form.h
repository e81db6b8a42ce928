/*
 * Modular multiplication in floating point. docs/algorithms.md derives it and its bounds.
 *
 * A number is signed digits in base B. It is *normal* when no digit exceeds B/2 by more than a
 * carry. The modulus N has k digits. An operand has k + 1, padded with zeros to whole vectors, and
 * stands for its residue: it is below 15 * 2^47 N. Two moduli share their vectors: p0 q0 p1 q1...
 */
#ifndef SHIM_KERNELS_MODEXP_FMA_FORM_H
#define SHIM_KERNELS_MODEXP_FMA_FORM_H

#include "../modmul.h"

#ifdef __FAST_MATH__
#error "the multiplication kernels need exact floating point: build without -ffast-math"
#endif

typedef double real_digit __attribute__((may_alias));

/* It fits a register, or clang would not see its constants until too late. */
struct fma_form {
    uint8_t moduli;
    uint8_t limbs; /* N has exactly 64 bits for each */
    uint8_t bits;  /* B = 2^bits */
    uint8_t k;
    /*
     * The longest moduli's powers would fill the L1 cache. So their products are folded in stages,
     * this many digits apart, and fewer powers serve. Else 0, or at least k.
     */
    uint8_t stage;
    uint8_t powers; /* how many */
};

struct fma_shape {
    struct fma_form form;
    void (*multiply)(const struct modmul *m, void *r, const void *a, const void *b);
    void (*square)(const struct modmul *m, void *r, const void *a);
};

/* The first of these shapes, which NULL ends, that has room for such moduli; or NULL. */
const struct fma_shape *fma_shape_for(const struct fma_shape *const *shapes, size_t limbs,
                                      size_t moduli);

static inline const struct fma_form *fma_form_of(const struct modmul *m)
{
    return &((const struct fma_shape *)m->shape)->form;
}

/* Sets number `which` of r to a normal form of x[limbs]. */
void fma_from_limbs(void *r, size_t which, const uint64_t *x, size_t limbs, struct fma_form f);

/* r = number `which` of a, brought from (-N, N) into [0, N). */
void fma_to_limbs(uint64_t *r, const void *a, size_t which, const uint64_t *n, struct fma_form f);

/* As modmul's enter. */
void fma_enter(const struct modmul *m, void *r, const uint64_t *const *x);

#endif
