/*
 * What work on secrets leaves behind it: in registers, which the next signal or lazily bound call
 * saves on the stack, and on the stack itself.
 */
#ifndef SHIM_KERNELS_WIPE_H
#define SHIM_KERNELS_WIPE_H

#include <stddef.h>
#include <stdint.h>

#define WIPE_INLINE static inline __attribute__((always_inline))

/*
 * Zeros the general registers that a call may change, but for one that holds `kept`, and returns
 * that. A function restores the others as it returns. This is enough after scalar code that neither
 * spills nor calls.
 */
WIPE_INLINE uint64_t wipe_general_registers(uint64_t kept)
{
    __asm__ volatile(".irp r, ecx, edx, esi, edi, r8d, r9d, r10d, r11d\n"
                     "xor %%\\r, %%\\r\n"
                     ".endr"
                     : "+a"(kept)
                     :
                     : "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "cc", "memory");
    return kept;
}

/* The two halves of wipe_after_call. */
void wipe_registers_and_scratch(void *scratch, size_t bytes);
void wipe_stack(size_t bytes);

/*
 * Zeros every register that a call may change, the scratch if there is any, and the stack that the
 * caller's last call used: `depth` bytes, and enough more for the red zone and a few small
 * functions. The caller's own frame is left, so that call must not be inlined.
 */
WIPE_INLINE void wipe_after_call(void *scratch, size_t bytes, size_t depth)
{
    const size_t slack = 512;
    wipe_registers_and_scratch(scratch, bytes);
    wipe_stack(depth + slack);
    __asm__ volatile(""); /* a tail call would start from higher up */
}

#endif
