#include "counters.h"

#include <pthread.h>

int shim_counting;
atomic_ullong shim_counters[COUNTER_COUNT];

static void reset(void)
{
    for (int counter = 0; counter < COUNTER_COUNT; counter++)
        atomic_store(&shim_counters[counter], 0);
}

void counters_start(void)
{
    shim_counting = 1;
    pthread_atfork(NULL, NULL, reset);
}
