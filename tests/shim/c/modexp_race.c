/* Plays SHIM_MODEXP=auto's race with made-up times: modexp_race KERNEL_NS STOCK_NS BUSY_CALLS.
 * The host is five times as slow for the first BUSY_CALLS calls.
 * Prints who serves each of the first calls: K or S in a trial, k or s after. */
#include "hooks/modexp_race.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    static struct modexp_race race;
    if (argc != 4)
        return 2;
    for (int call = 0; call < RACE_MAX_TRIALS + 2; call++) {
        struct race_turn turn = modexp_race_next(&race);
        putchar((turn.timed ? "SK" : "sk")[turn.kernel]);
        /* Only one trial in four runs undisturbed. */
        uint64_t disturbance = call % 4 == 2 ? 1 : 2 + call;
        disturbance *= call < strtol(argv[3], NULL, 10) ? 5 : 1;
        if (turn.timed)
            modexp_race_record(&race, turn.kernel,
                               disturbance * strtoull(argv[turn.kernel ? 1 : 2], NULL, 10));
    }
    return 0;
}
