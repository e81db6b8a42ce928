#include "report/count.h"

#include "report/live.h"
#include "report/tallies.h"

int shim_counting;

void count_always(enum counter counter)
{
    live_count(counter);
    if (shim_counting)
        tallies_count(counter);
}
