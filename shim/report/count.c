#include "report/count.h"

#include "report/counters.h"
#include "report/live.h"

int shim_counting;

void count_always(enum counter counter)
{
    live_count(counter);
    if (shim_counting)
        counters_count(counter);
}
