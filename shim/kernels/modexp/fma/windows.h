/* A product's factors as its inner loops read them: one digit by digit, the other in windows. */
#ifndef SHIM_KERNELS_MODEXP_FMA_WINDOWS_H
#define SHIM_KERNELS_MODEXP_FMA_WINDOWS_H

#include "columns.h"

FMA_INLINE vec reloaded_digit(const vec *digits, int i, struct fma_form f)
{
    /* Reloading is free. Without this, compilers keep old loads alive by spilling the sums. */
    __asm__ volatile("" ::: "memory");
    return digit_of(digits, i, f);
}

/* The index of the window that starts at this digit. */
#define WINDOW(f, start) ((start) + FMA_WIDTH(f) - 1)

/*
 * A square's other factor is 2a, and its row i starts at column 2i, so that each cross product is
 * computed once. In the row's first vector, these weights drop the products left of the diagonal,
 * and undo the doubling on it.
 */
FMA_INLINE vec diagonal_weights(int row, struct fma_form f)
{
    const int diagonal = 2 * row % FMA_WIDTH(f) * f.moduli;
    return (vec)((lanes)vec_of(0.5) & ~lanes_below(diagonal)) +
           (vec)((lanes)vec_of(0.5) & ~lanes_below(diagonal + f.moduli));
}

#endif
