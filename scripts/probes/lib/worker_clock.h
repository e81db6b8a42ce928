/* The clock that probes time by, held against the wall clock and the scheduler's accounts. */
#ifndef PROBES_WORKER_CLOCK_H
#define PROBES_WORKER_CLOCK_H

#include <stdbool.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static inline double worker_read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* CPU time, so that another process's time slice is not counted. */
static inline double worker_now_ns(void)
{
    return worker_read_ns(CLOCK_PROCESS_CPUTIME_ID);
}

static inline double worker_wall_ns(void)
{
    return worker_read_ns(CLOCK_MONOTONIC);
}

struct worker_clocks {
    double cpu_ns, wall_ns, charged_ns;
    long sleeps;
};

static inline struct worker_clocks worker_clocks(void)
{
    struct rusage use = {0};
    getrusage(RUSAGE_SELF, &use);
    return (struct worker_clocks){
        .cpu_ns = worker_now_ns(),
        .wall_ns = worker_wall_ns(),
        .charged_ns = (double)(use.ru_utime.tv_sec + use.ru_stime.tv_sec) * 1e9 +
                      (double)(use.ru_utime.tv_usec + use.ru_stime.tv_usec) * 1e3,
        .sleeps = use.ru_nvcsw,
    };
}

/* NULL, or what is wrong with the CPU clock. The slack is for systems that count in 10 ms ticks. */
static inline const char *worker_clock_fault(struct worker_clocks then, struct worker_clocks now)
{
    double cpu = now.cpu_ns - then.cpu_ns, wall = now.wall_ns - then.wall_ns;
    double charged = now.charged_ns - then.charged_ns, slack = 30e6 + cpu / 10;
    if (cpu > charged + slack ||
        (cpu > wall + slack && cpu > wall * (double)sysconf(_SC_NPROCESSORS_ONLN) + slack))
        return "its CPU clock runs fast, which makes every rate too low. "
               "Measure with another OpenSSL or machine.";
    if (cpu < charged - slack)
        return "its CPU clock runs slow, which makes every rate too high. "
               "Measure with another OpenSSL or machine.";
    return NULL;
}

/* Whether `count` operations waited for something else to do their work. A busy machine takes the
 * CPU away too, but does not make a process give it up. */
static inline bool worker_slept(struct worker_clocks then, struct worker_clocks now, long count)
{
    return now.sleeps - then.sleeps >= 8 + count / 2 &&
           now.cpu_ns - then.cpu_ns < (now.wall_ns - then.wall_ns) / 2;
}

#endif
