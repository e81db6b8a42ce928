/* The time-stamp counter, for spans that are too short for a clock. */
#ifndef PROBES_TICKS_H
#define PROBES_TICKS_H

#include <stdint.h>
#include <x86intrin.h>

/* The fences keep the timed instructions from running on the wrong side of the reading. */
static inline uint64_t fenced_ticks(void)
{
    _mm_lfence();
    uint64_t now = __rdtsc();
    _mm_lfence();
    return now;
}

#endif
