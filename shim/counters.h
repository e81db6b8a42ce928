/* What the hooks observed in this process. Counting is on only while SHIM_REPORT is set. */
#ifndef SHIM_COUNTERS_H
#define SHIM_COUNTERS_H

#include <stdatomic.h>

#include "compiler.h"

enum counter {
    COUNT_PRIVATE_OPS,
    COUNT_BLINDED_OPS,
    COUNT_ADDSUB_CALLS,
    COUNT_WORD_CALLS,
    COUNT_INVERSE_CALLS,
    COUNT_MODEXP_CALLS,
    COUNTER_COUNT
};

extern int shim_counting;
extern atomic_ullong shim_counters[COUNTER_COUNT];

/* Turns counting on. A forked child starts from zero, so that reports add up. */
void counters_start(void);

static inline void count(enum counter counter)
{
    if (SHIM_UNLIKELY(shim_counting))
        atomic_fetch_add_explicit(&shim_counters[counter], 1, memory_order_relaxed);
}

#endif
