/* How SHIM_MODEXP=auto learns whether the kernel beats libcrypto on this CPU.
 *
 * CPUID does not tell how many 512-bit multipliers a core has, or how far they lower its clock. So
 * a process's first few real exponentiations of each size are timed, some on each side. Both sides
 * are constant-time, so the verdict does not depend on the keys. Safe for concurrent use. */
#ifndef SHIM_HOOKS_MODEXP_RACE_H
#define SHIM_HOOKS_MODEXP_RACE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    RACE_KERNEL_TRIALS = 4,
    /* Stock goes last and longer, so that the clock has recovered for its best trial. */
    RACE_STOCK_TRIALS = 8,
    /* A busy spell of the host can cost the kernel its trials, so while it trails it gets more. */
    RACE_PERIOD = 64,
    RACE_MAX_TRIALS = 4 * RACE_PERIOD,
};

/* Starts zeroed. */
struct modexp_race {
    atomic_uint trials;
    _Atomic uint64_t best_ns[2]; /* stock's, the kernel's; 0 until timed */
};

struct race_turn {
    bool kernel; /* or else stock */
    bool timed;  /* pass its duration to modexp_race_record */
};

/* Who serves the next call. After the trials that is the kernel only if it won clearly. */
struct race_turn modexp_race_next(struct modexp_race *race);

void modexp_race_record(struct modexp_race *race, bool kernel, uint64_t ns);

#endif
