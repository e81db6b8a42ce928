/*
 * The contract between the exponentiation and a kernel's arithmetic.
 *
 * A *number* is a residue for each of one or two moduli, in a form of the kernel's own. The
 * functions are constant-time, and their results may be their operands. The context is aligned to
 * MODMUL_ALIGNMENT, the numbers follow it without a gap, and all start out as zeros.
 */
#ifndef SHIM_KERNELS_MODMUL_H
#define SHIM_KERNELS_MODMUL_H

#include "modexp.h"
#include "wipe.h"

enum { MODMUL_ALIGNMENT = 64, MIN_WINDOW = 3, MAX_WINDOW = 5 };

struct modmul {
    size_t limbs, moduli;
    size_t context_bytes, number_bytes;
    unsigned widest_window; /* that pays, in bits of the exponent */
    void *context;          /* the caller's to set, before prepare */
    uintptr_t *deepest;     /* likewise; for wipe_note_frame */
    const void *shape;      /* the kernel's own */
    size_t size;            /* likewise */

    /* Comes first, and takes a modulus from each term. `spare` is a number. */
    void (*prepare)(const struct modmul *m, const struct modexp_term *terms, void *spare);
    /* r = x, given as limbs for each modulus; or r = 1, if x is NULL. */
    void (*enter)(const struct modmul *m, void *r, const uint64_t *const *x);
    void (*multiply)(const struct modmul *m, void *r, const void *a, const void *b);
    void (*square)(const struct modmul *m, void *r, const void *a);
    /* r = the entry that is wanted for each modulus, of a table of 2^window numbers. */
    void (*look_up)(const struct modmul *m, void *r, const void *table, unsigned window,
                    const uint64_t *wanted);
    /*
     * Optional, for two moduli: power = power^32 * the wanted entry of a table of 32 numbers, which
     * it leaves in `factor`.
     */
    void (*step)(const struct modmul *m, void *power, void *factor, const void *table,
                 const uint64_t *wanted);
    /* Sets each term's result to a * x, fully reduced, with x as for enter. Spoils a and spare. */
    void (*leave)(const struct modmul *m, const struct modexp_term *terms, void *a,
                  const uint64_t *const *x, void *spare);
    /* Optional, and comes last. Undoes any setting that prepare made. */
    void (*finish)(const struct modmul *m);
};

#endif
