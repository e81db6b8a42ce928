/*
 * The contract between the exponentiation and a kernel's arithmetic.
 *
 * A *number* is a residue for each of one or two moduli, in a form of the kernel's own. The
 * functions are constant-time, and their results may be their operands. Numbers and the context
 * start out as zeros, and a vector of zeros lies before the first number.
 */
#ifndef SHIM_KERNELS_MODEXP_MODMUL_H
#define SHIM_KERNELS_MODEXP_MODMUL_H

#include "modexp.h"
#include "vector.h"
#include "wipe.h"

struct modmul {
    size_t limbs, moduli;
    /*
     * A number is `parts` runs of `vectors` vectors, `stride` apart, with zeros between them.
     * Two moduli have a part each, or else the even and the odd lanes of one.
     */
    size_t parts, vectors, stride;
    size_t context_vectors;
    lanes *context;     /* the caller's to set, before prepare */
    uintptr_t *deepest; /* likewise; for wipe_note_frame */
    const void *shape;  /* the kernel's own */

    /* Takes a modulus from each term. `spare` is a number. */
    void (*prepare)(const struct modmul *m, const struct modexp_term *terms, lanes *spare);
    /* r = x, given as limbs for each modulus; or r = 1, if x is NULL. */
    void (*enter)(const struct modmul *m, lanes *r, const uint64_t *const *x);
    void (*multiply)(const struct modmul *m, lanes *r, const lanes *a, const lanes *b);
    void (*square)(const struct modmul *m, lanes *r, const lanes *a);
    /*
     * Optional, for two moduli: power = power^32 * the wanted entry of a table of 32 numbers, which
     * it leaves in `factor`.
     */
    void (*step)(const struct modmul *m, lanes *power, lanes *factor, const lanes *table,
                 const uint64_t wanted[2]);
    /* Sets each term's result to a * x, fully reduced, with x as for enter. Spoils a and spare. */
    void (*leave)(const struct modmul *m, const struct modexp_term *terms, lanes *a,
                  const uint64_t *const *x, lanes *spare);
};

#endif
