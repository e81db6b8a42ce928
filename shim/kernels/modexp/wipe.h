/* What vector code leaves behind it. */
#ifndef SHIM_KERNELS_MODEXP_WIPE_H
#define SHIM_KERNELS_MODEXP_WIPE_H

#include <stddef.h>
#include <stdint.h>

/*
 * How much a function spills is the compiler's choice, and a wipe deep enough for any choice would
 * overflow a small stack. So functions that hold many vectors note how deep their frame goes.
 */
static inline __attribute__((always_inline)) void wipe_note_frame(uintptr_t *deepest)
{
    uintptr_t here;
    __asm__ volatile("mov %%rsp, %0" : "=r"(here)::"memory");
    *deepest = here < *deepest ? here : *deepest;
}

/*
 * Zeros the scratch, and the stack that the caller's last call used. `deepest` was UINTPTR_MAX
 * before that call, and has been noted during it. The kernel has wiped its registers already, since
 * a lazily bound call would save them on the stack.
 */
void wipe_after_kernel(void *scratch, size_t bytes, uintptr_t deepest);

#endif
