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
    /* Such a bout opens every period. A busy spell of the host can spoil one, so there are more:
     * soon if the kernel trails, which costs little, and twice later whoever leads. */
    RACE_PERIOD = 64,
    RACE_EARLY_PERIODS = 4,
    RACE_SECOND_LOOK = 16,
    RACE_LAST_LOOK = 64,
};

/* Starts zeroed. */
struct modexp_race {
    atomic_uint calls;
    _Atomic uint64_t best_ns[2]; /* stock's, the kernel's; 0 until timed */
};

struct race_turn {
    bool kernel; /* or else stock */
    bool timed;  /* pass its duration to modexp_race_record */
};

/* Who serves the next call. Between bouts that is the kernel only if it leads clearly. */
struct race_turn modexp_race_next(struct modexp_race *race);

void modexp_race_record(struct modexp_race *race, bool kernel, uint64_t ns);

#endif
