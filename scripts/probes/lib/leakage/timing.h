/*
 * Times single calls, each on a fixed or a random secret by a coin toss, as dudect does.
 *
 * A turn prints, for each crop and each class (fixed first), the count, the mean in ns and the
 * variance. Then comes the shift between the classes, fixed minus random, in ns.
 */
#ifndef PROBES_LEAKAGE_TIMING_H
#define PROBES_LEAKAGE_TIMING_H

#include <stdbool.h>
#include <sys/param.h>

#include "../ticks.h"
#include "../worker.h"

enum { BATCH = 16, MAX_TIMINGS = 1 << 21, MIN_TIMINGS = 2 * BATCH, QUANTILE_SAMPLE = 4096 };

/* Each crop drops the timings above this quantile of both classes together. */
static const double crops[] = {1, 0.99, 0.9, 0.5};
/* In ticks. Some counters move in steps of 25 or more, and only a mean can see within a step. */
enum { NEAR_MEDIAN = 100 };

static struct {
    /*
     * Untimed: fills one slot of the batch. `random` is all ones or 0. A whole batch is made before
     * any is timed, and both classes use the same slots, so a class has no address of its own.
     */
    void (*make)(size_t slot, uint64_t random);
    void (*call)(size_t slot);
    bool both_random;
    uint64_t seed; /* turns with the same one get the same classes and secrets, in order */
} subject;

static uint64_t random_state;
static int32_t ticks[MAX_TIMINGS];
static uint8_t is_random[MAX_TIMINGS];

static uint64_t random_limb(void)
{
    uint64_t high = worker_random(&random_state);
    return high << 32 | worker_random(&random_state);
}

/* Both classes are made by the same instructions, so that the making leaves no trace of its own. */
static uint64_t limb_of_class(uint64_t fixed, uint64_t random)
{
    return (random_limb() & random) | (fixed & ~random);
}

static void time_batch(size_t first)
{
    for (size_t i = 0; i < BATCH; i++) {
        is_random[first + i] = worker_random(&random_state) >> 31;
        uint64_t random = -(uint64_t)(is_random[first + i] | subject.both_random);
        __asm__("" : "+r"(random));
        subject.make(i, random);
    }
    _mm_mfence();
    for (size_t i = 0; i < BATCH; i++) {
        uint64_t start = fenced_ticks();
        subject.call(i);
        uint64_t took = fenced_ticks() - start;
        ticks[first + i] = took < INT32_MAX ? (int32_t)took : INT32_MAX;
    }
}

static int ascending(const void *x, const void *y)
{
    int32_t a = *(const int32_t *)x, b = *(const int32_t *)y;
    return (a > b) - (a < b);
}

/* Sorts an evenly spaced sample of the values, and returns its size. */
static size_t sorted_sample(int32_t sorted[QUANTILE_SAMPLE], const int32_t *values, size_t total)
{
    const size_t count = total < QUANTILE_SAMPLE ? total : QUANTILE_SAMPLE;
    for (size_t i = 0; i < count; i++)
        sorted[i] = values[i * total / count];
    qsort(sorted, count, sizeof *sorted, ascending);
    return count;
}

static void print_moments(size_t total, int32_t limit, int random, double ns_per_tick)
{
    double count = 0, mean = 0, squares = 0; /* Welford's method */
    for (size_t i = 0; i < total; i++) {
        if (is_random[i] != random || ticks[i] > limit)
            continue;
        double ns = ticks[i] * ns_per_tick, step = ns - mean;
        mean += step / ++count;
        squares += step * (ns - mean);
    }
    printf(" %.0f %.6f %.6f", count, mean, count > 1 ? squares / (count - 1) : 0);
}

static void print_crops(size_t total, double ns_per_tick)
{
    static int32_t sorted[QUANTILE_SAMPLE];
    const size_t count = sorted_sample(sorted, ticks, total);
    for (size_t crop = 0; crop < sizeof crops / sizeof *crops; crop++) {
        int32_t limit = crop ? sorted[(size_t)(crops[crop] * (double)count)] : INT32_MAX;
        print_moments(total, limit, 0, ns_per_tick);
        print_moments(total, limit, 1, ns_per_tick);
    }
}

/* The mean, once each value is clamped to near the median. */
static double refined_median(const int32_t *values, size_t total)
{
    static int32_t sorted[QUANTILE_SAMPLE];
    const size_t count = sorted_sample(sorted, values, total);
    const int64_t median = ((int64_t)sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    int64_t sum = 0;
    for (size_t i = 0; i < total; i++)
        sum += MIN(MAX(values[i], median - NEAR_MEDIAN), median + NEAR_MEDIAN);
    return (double)sum / (double)total;
}

/* A call that took twice its class's lower quartile is taken to have been interrupted. */
static int64_t interrupted_from(size_t total, int random)
{
    static int32_t own[MAX_TIMINGS], sorted[QUANTILE_SAMPLE];
    size_t count = 0;
    for (size_t i = 0; i < total; i++)
        if (is_random[i] == random)
            own[count++] = ticks[i];
    return 2 * (int64_t)sorted[sorted_sample(sorted, own, count) / 4] + NEAR_MEDIAN;
}

/*
 * Hodges and Lehmann's estimate, in ticks: the median of all differences between a fixed and a
 * random call of one batch, which meet the host at one speed. A crop would shrink a shift by a
 * share that depends on the call's noise. This keeps it whole, so two calls' shifts can be
 * compared.
 */
static double shift(size_t total)
{
    static int32_t differences[MAX_TIMINGS / 4 * BATCH];
    const int64_t limits[2] = {interrupted_from(total, 0), interrupted_from(total, 1)};
    size_t pairs = 0;
    for (size_t first = 0; first < total; first += BATCH) {
        int32_t classes[2][BATCH];
        size_t counts[2] = {0, 0};
        for (size_t i = first; i < first + BATCH; i++)
            if (ticks[i] < limits[is_random[i]])
                classes[is_random[i]][counts[is_random[i]]++] = ticks[i];
        for (size_t fixed = 0; fixed < counts[0]; fixed++)
            for (size_t random = 0; random < counts[1]; random++)
                differences[pairs++] = classes[0][fixed] - classes[1][random];
    }
    return pairs ? refined_median(differences, pairs) : 0;
}

static void take_turn(double warm_up_ns, double turn_ns)
{
    random_state = ~subject.seed;
    for (double end = worker_wall_ns() + warm_up_ns; worker_wall_ns() < end;)
        time_batch(0);
    random_state = subject.seed;
    double start = worker_wall_ns();
    uint64_t start_ticks = fenced_ticks();
    size_t total = 0;
    for (; total < MIN_TIMINGS || (total < MAX_TIMINGS && worker_wall_ns() - start < turn_ns);
         total += BATCH)
        time_batch(total);
    double ns_per_tick = (worker_wall_ns() - start) / (double)(fenced_ticks() - start_ticks);
    print_crops(total, ns_per_tick);
    printf(" %.6f", shift(total) * ns_per_tick);
}

#endif
