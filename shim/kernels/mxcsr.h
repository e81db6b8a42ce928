/*
 * Intel's remedy for MXCSR Configuration Dependent Timing. On a CPU_MCDT, some data delays an
 * integer vector multiply (pmul*, pmadd*, vpmadd52*) or vplzcnt by a cycle, unless MXCSR is 0x1FBF.
 *
 * Such instructions get secrets only between these two calls, in a function that is not inlined:
 * the compiler could otherwise move them out. The fences keep the CPU from doing so.
 */
#ifndef SHIM_KERNELS_MXCSR_H
#define SHIM_KERNELS_MXCSR_H

#include <stdint.h>

#include "cpu.h"

/* To nearest, with no trap, and with every flag raised already. */
enum { MXCSR_STEADY = 0x1fbf };

/* No MXCSR has its upper half set. */
enum { MXCSR_UNTOUCHED = 1 << 16 };

/* Returns what mxcsr_restore needs. */
static inline uint32_t mxcsr_steady(void)
{
    if (!(cpu_features() & CPU_MCDT))
        return MXCSR_UNTOUCHED;
    static const uint32_t steady = MXCSR_STEADY;
    uint32_t callers;
    __asm__ volatile("stmxcsr %0\nldmxcsr %1\nlfence" : "=m"(callers) : "m"(steady) : "memory");
    return callers;
}

static inline void mxcsr_restore(uint32_t callers)
{
    if (callers != MXCSR_UNTOUCHED)
        __asm__ volatile("lfence\nldmxcsr %0" : : "m"(callers) : "memory");
}

#endif
