#include "modexp_race.h"

/* A narrow win would be lost again by the code around us, which shares the lowered clock. */
enum { MARGIN_PERCENT = 15 };

static bool kernel_leads(struct modexp_race *race)
{
    uint64_t stock = atomic_load(&race->best_ns[false]);
    uint64_t kernel = atomic_load(&race->best_ns[true]);
    return kernel != 0 && kernel * (100 + MARGIN_PERCENT) < stock * 100;
}

struct race_turn modexp_race_next(struct modexp_race *race)
{
    const bool leads = kernel_leads(race);
    if (atomic_load(&race->calls) / RACE_PERIOD > RACE_LAST_LOOK)
        return (struct race_turn){.kernel = leads};
    const unsigned call = atomic_fetch_add(&race->calls, 1);
    const unsigned period = call / RACE_PERIOD, trial = call % RACE_PERIOD;
    const bool bout = period == 0 || period == RACE_SECOND_LOOK || period == RACE_LAST_LOOK ||
                      (period < RACE_EARLY_PERIODS && !leads);
    if (bout && trial < RACE_KERNEL_TRIALS + RACE_STOCK_TRIALS)
        return (struct race_turn){.kernel = trial < RACE_KERNEL_TRIALS, .timed = true};
    return (struct race_turn){.kernel = leads};
}

void modexp_race_record(struct modexp_race *race, bool kernel, uint64_t ns)
{
    uint64_t best = atomic_load(&race->best_ns[kernel]);
    while (ns != 0 && (best == 0 || ns < best))
        if (atomic_compare_exchange_weak(&race->best_ns[kernel], &best, ns))
            break;
}
