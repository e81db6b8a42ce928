#include "wipe.h"

#include <string.h>

#include "vector.h"

/* For the red zone and the small functions that note nothing. Without unrolling, none is small. */
enum { SLACK_BYTES = VECTOR_UNROLLED ? 512 : 16384 };

__attribute__((noinline)) void wipe_after_kernel(void *scratch, size_t bytes, uintptr_t deepest)
{
    if (scratch)
        explicit_bzero(scratch, bytes);
    const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    const size_t depth = (deepest < here ? here - deepest : 0) + SLACK_BYTES;
    explicit_bzero(__builtin_alloca(depth), depth);
}
