/* Makes one call on a stack of its own, and keeps what that left there and in the registers. */
#ifndef TESTS_SNAPSHOT_H
#define TESTS_SNAPSHOT_H

#include <stdint.h>

enum { SNAPSHOT_ARGUMENTS = 12, SNAPSHOT_STACK_WORDS = 4096 };

struct snapshot {
    /* As XSAVE lays them out, with zeros for all but the vectors and the masks. */
    _Alignas(64) uint64_t vectors[2688 / 8];
    uint64_t general[8]; /* those that a call may change, but for its result */
    uint64_t stack[SNAPSHOT_STACK_WORDS];
};

/*
 * The call starts with zeros on its stack, and in every register that holds no argument. But if
 * `held` is not NULL, %xmm0 to %xmm15 start with its 32 words.
 */
void snapshot_call(struct snapshot *after, void *function,
                   const uintptr_t arguments[SNAPSHOT_ARGUMENTS], const uint64_t *held);

#endif
