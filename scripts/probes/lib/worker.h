/* The worker's side of shimbench's turn-taking (scripts/shimbench/measure/turns.py).
 *
 * A probe is started as `PROBE SEED [ARG...]` and calls worker_serve(). One line each way:
 *
 *     request   WARM_UP_NS TURN_NS CASE
 *     reply     ok NS_PER_OPERATION...   or   skip REASON
 *
 * It exits normally at the end of its input. Any failure is a line on stderr and status 1.
 */
#ifndef PROBES_WORKER_H
#define PROBES_WORKER_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "worker_clock.h"

struct workload {
    /* Does `count` operations. */
    void (*run)(long count);
    /* Optional. Called after the turn, untimed; calls worker_fail() on a wrong result. */
    void (*check)(void);
    /* Every count is a multiple of this: 32 covers whole blinding cycles. Starts as 1. */
    long granule;
    /* Optional, in place of `run`: takes the whole turn, and prints " %f" for each value. */
    void (*own_turn)(double warm_up_ns, double turn_ns);
};

/* Sets up the case `name`, untimed. Returns NULL, or why it is skipped. */
typedef const char *worker_prepare(const char *name, struct workload *workload);

static inline _Noreturn void worker_fail(const char *what)
{
    fprintf(stderr, "probe: %s\n", what);
    exit(1);
}

/* Knuth's 64-bit linear congruential generator: test operands, never keys. */
static inline uint32_t worker_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}

/* The rest of `text` if it starts with `prefix`, or else NULL. */
static inline const char *worker_after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* An `own_turn` for a case that this side does not have. */
static inline void worker_no_value(double warm_up_ns, double turn_ns)
{
    (void)warm_up_ns;
    (void)turn_ns;
}

/* The warm-up also finds how many operations fill a turn, so the turn needs no deadline. */
static inline double worker_turn(const struct workload *work, double warm_up_ns, double turn_ns)
{
    long granules = 1;
    if (warm_up_ns > 0) {
        double start = worker_now_ns(), spent = 0;
        long done = 0;
        for (long batch = 1; spent < warm_up_ns; batch += batch / 2 + 1) {
            work->run(batch * work->granule);
            done += batch;
            spent = worker_now_ns() - start;
        }
        granules += (long)(turn_ns / spent * (double)done);
    }
    long count = granules * work->granule;
    struct worker_clocks before = worker_clocks();
    double start = worker_now_ns();
    work->run(count);
    double spent = worker_now_ns() - start;
    if (worker_slept(before, worker_clocks(), count))
        worker_fail("the operations mostly slept, so an offload engine would inflate their rates. "
                    "Measure with another OpenSSL or OPENSSL_CONF.");
    return spent / (double)count;
}

static inline int worker_serve(worker_prepare *prepare)
{
    char line[256];
    struct worker_clocks first = worker_clocks();
    while (fgets(line, sizeof line, stdin)) {
        char *name;
        line[strcspn(line, "\n")] = '\0';
        double warm_up_ns = strtod(line, &name);
        double turn_ns = strtod(name, &name);
        if (*name++ != ' ')
            worker_fail("a request is WARM_UP_NS TURN_NS CASE; `shimbench run` sends them");

        struct workload work = {.granule = 1};
        const char *reason = prepare(name, &work);
        if (reason) {
            printf("skip %s", reason);
        } else {
            printf("ok");
            if (work.own_turn)
                work.own_turn(warm_up_ns, turn_ns);
            else
                printf(" %.3f", worker_turn(&work, warm_up_ns, turn_ns));
            if (work.check)
                work.check();
        }
        if ((reason = worker_clock_fault(first, worker_clocks())))
            worker_fail(reason);
        printf("\n");
        fflush(stdout);
    }
    return 0;
}

#endif
