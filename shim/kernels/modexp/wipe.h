/* How much of the stack to wipe after vector code. */
#ifndef SHIM_KERNELS_MODEXP_WIPE_H
#define SHIM_KERNELS_MODEXP_WIPE_H

#include "../wipe.h"
#include "vector.h"

/* In a build without unrolling, no function is small enough to note nothing. */
enum { UNNOTED_BYTES = VECTOR_UNROLLED ? 0 : 16384 };

/*
 * How much a function spills is the compiler's choice, and a wipe deep enough for any choice would
 * overflow a small stack. So functions that hold many vectors note how deep their frame goes.
 */
WIPE_INLINE void wipe_note_frame(uintptr_t *deepest)
{
    uintptr_t here;
    __asm__ volatile("mov %%rsp, %0" : "=r"(here)::"memory");
    *deepest = here < *deepest ? here : *deepest;
}

/* As wipe_after_call. `deepest` was UINTPTR_MAX before that call, and has been noted during it. */
WIPE_INLINE void wipe_after_kernel(void *scratch, size_t bytes, uintptr_t deepest)
{
    uintptr_t here = UINTPTR_MAX;
    wipe_note_frame(&here);
    wipe_after_call(scratch, bytes, (deepest < here ? here - deepest : 0) + UNNOTED_BYTES);
}

#endif
