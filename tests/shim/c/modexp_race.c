/* Plays SHIM_MODEXP=auto's race with made-up times: modexp_race KERNEL_NS STOCK_NS BUSY_FROM
 * BUSY_TO. The host is five times as slow in those calls. Prints who serves each of the first
 * calls: K or S in a trial, k or s after. */
#include "hooks/modexp_race.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    static struct modexp_race race;
    if (argc != 5)
        return 2;
    for (int call = 0; call < 5000; call++) {
        struct race_turn turn = modexp_race_next(&race);
        putchar((turn.timed ? "SK" : "sk")[turn.kernel]);
        /* Only one trial in four runs undisturbed. */
        uint64_t disturbance = call % 4 == 2 ? 1 : 2 + call;
        disturbance *=
            call >= strtol(argv[3], NULL, 10) && call < strtol(argv[4], NULL, 10) ? 5 : 1;
        if (turn.timed)
            modexp_race_record(&race, turn.kernel,
                               disturbance * strtoull(argv[turn.kernel ? 1 : 2], NULL, 10));
    }
    return 0;
}
