/* What the hooks observed. Counting is on only while SHIM_REPORT is set. */
#ifndef SHIM_REPORT_COUNTERS_H
#define SHIM_REPORT_COUNTERS_H

#include <stdatomic.h>
#include <stdbool.h>

#include "compiler.h"

enum counter {
    COUNT_PRIVATE_OPS,
    COUNT_BLINDED_OPS,
    COUNT_ADDSUB_CALLS,
    COUNT_WORD_CALLS,
    COUNT_INVERSE_CALLS,
    COUNT_REMAINDER_CALLS,
    COUNT_MODEXP_PAIR, /* these four in the order of enum modexp_job */
    COUNT_MODEXP_SINGLE,
    COUNT_MODEXP_PUBLIC,
    COUNT_MODEXP_DOUBLE,
    COUNT_PRODUCT_CALLS,
    COUNT_DECLINED_SIZE, /* why an exponentiation went to libcrypto */
    COUNT_DECLINED_OPERANDS,
    COUNT_DECLINED_MEMORY,
    COUNTER_COUNT
};

extern int shim_counting;
extern atomic_ullong *shim_counters; /* this process's, on cache lines of their own */

/* Turns counting on, here and in children to come. Returns false if there is no memory. */
bool counters_start(void);

/* One process's counts. */
struct tally {
    int pid;
    unsigned long long counts[COUNTER_COUNT];
};
typedef void tally_fn(const struct tally *tally, void *context);

/*
 * For a process that is exiting while an ancestor runs: offers its own counts to `deliver`, and
 * keeps them in the table if that fails. Returns whether they were delivered.
 */
bool counters_offer(bool (*deliver)(const struct tally *tally));

/*
 * For a process that is exiting: whether it must report for the family. If an ancestor still runs,
 * that one will, and this one need make no system call.
 */
bool counters_leave(bool has_its_line);

/* Hands over, once, what ended relatives, our descendants and lastly we have counted. */
void counters_collect(tally_fn *take, void *context);

static inline void count(enum counter counter)
{
    if (SHIM_UNLIKELY(shim_counting))
        atomic_fetch_add_explicit(&shim_counters[counter], 1, memory_order_relaxed);
}

#endif
