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
    const unsigned opening = RACE_KERNEL_TRIALS + RACE_STOCK_TRIALS;
    const unsigned trials = atomic_load(&race->trials);
    const bool leads = kernel_leads(race);
    if (trials >= RACE_MAX_TRIALS || (trials >= opening && leads))
        return (struct race_turn){.kernel = leads};
    unsigned trial = atomic_fetch_add(&race->trials, 1);
    return (struct race_turn){.kernel = trial % RACE_PERIOD < RACE_KERNEL_TRIALS, .timed = true};
}

void modexp_race_record(struct modexp_race *race, bool kernel, uint64_t ns)
{
    uint64_t best = atomic_load(&race->best_ns[kernel]);
    while (ns != 0 && (best == 0 || ns < best))
        if (atomic_compare_exchange_weak(&race->best_ns[kernel], &best, ns))
            break;
}
