#include "wipe.h"

#include <string.h>

#include "vector.h"

/* For the red zone and the small functions that note nothing. Without unrolling, none is small. */
enum { SLACK_BYTES = VECTOR_UNROLLED ? 512 : 16384 };

static VECTOR_TARGET("avx512f") void wipe_registers(void)
{
#ifndef SHIM_PORTABLE
    __asm__ volatile(".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n\t"
                     "vpxord %%zmm\\n, %%zmm\\n, %%zmm\\n\n\t"
                     ".endr" ::
                         : "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23",
                           "xmm24", "xmm25", "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31");
    _mm256_zeroall();
#endif
}

__attribute__((noinline)) void wipe_after_kernel(void *scratch, size_t bytes, uintptr_t deepest)
{
    /* Registers first: a lazily bound call would save them on the stack. */
    wipe_registers();
    if (scratch)
        explicit_bzero(scratch, bytes);
    const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    const size_t depth = (deepest < here ? here - deepest : 0) + SLACK_BYTES;
    explicit_bzero(__builtin_alloca(depth), depth);
}
