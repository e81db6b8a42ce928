/* Times threads that sign with one shared key.
 *
 * Usage: threads SEED KEY_DIRECTORY. Cases: "KEY THREADS". A turn gives two values, in wall-clock
 * time because waiting is the point: ns for each signature of all threads together, and the 99th
 * percentile of one signature's latency.
 */
#include <pthread.h>

#include "lib/signer.h"

enum { MAX_THREADS = 1024, MAX_SIGNATURES = 1 << 16 };

struct thread {
    pthread_t id;
    double *latencies;
    size_t count;
    double start, end;
};

static const char *directory;
static EVP_PKEY *key;
static long thread_count;
static double warm_up_length, turn_length;
static pthread_barrier_t warm;

static void *sign_for_a_turn(void *argument)
{
    struct thread *self = argument;
    struct signer signer;
    signer_open(&signer, key);
    double until = worker_wall_ns() + warm_up_length;
    do
        signer_sign(&signer);
    while (worker_wall_ns() < until);
    pthread_barrier_wait(&warm);

    /* Locals, so that neighbouring threads write to no shared cache line. */
    double start = worker_wall_ns(), now = start;
    size_t count = 0;
    do {
        double before = now;
        signer_sign(&signer);
        now = worker_wall_ns();
        self->latencies[count++] = now - before;
    } while (now - start < turn_length && count < MAX_SIGNATURES);
    self->count = count;
    self->start = start;
    self->end = now;
    signer_close(&signer);
    return NULL;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Gathers the threads' latencies at the front of `all`, where they lie spread out. */
static void print_result(const struct thread *threads, double *all)
{
    size_t total = 0;
    double start = threads[0].start, end = threads[0].end;
    for (long i = 0; i < thread_count; i++) {
        memmove(all + total, threads[i].latencies, threads[i].count * sizeof *all);
        total += threads[i].count;
        start = threads[i].start < start ? threads[i].start : start;
        end = threads[i].end > end ? threads[i].end : end;
    }
    qsort(all, total, sizeof *all, ascending);
    printf(" %.1f %.0f", (end - start) / (double)total, all[(99 * total + 99) / 100 - 1]);
}

static void take_turn(double warm_up_ns, double turn_ns)
{
    static struct thread threads[MAX_THREADS];
    double *all = malloc((size_t)thread_count * MAX_SIGNATURES * sizeof *all);
    if (!all || pthread_barrier_init(&warm, NULL, (unsigned)thread_count))
        worker_fail("out of memory");
    warm_up_length = warm_up_ns;
    turn_length = turn_ns;
    threads[0].latencies = all;
    for (long i = 1; i < thread_count; i++) {
        threads[i].latencies = all + i * MAX_SIGNATURES;
        if (pthread_create(&threads[i].id, NULL, sign_for_a_turn, &threads[i]))
            worker_fail("cannot start that many threads");
    }
    sign_for_a_turn(&threads[0]);
    for (long i = 1; i < thread_count; i++)
        pthread_join(threads[i].id, NULL);
    print_result(threads, all);
    pthread_barrier_destroy(&warm);
    free(all);
    EVP_PKEY_free(key);
}

static const char *prepare(const char *name, struct workload *work)
{
    thread_count = strtol(name + strcspn(name, " "), NULL, 10);
    if (thread_count < 1 || thread_count > MAX_THREADS)
        worker_fail("number of threads out of range");
    key = key_of_case(directory, name);
    work->own_turn = take_turn;
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        worker_fail("usage: threads SEED KEY_DIRECTORY");
    directory = argv[2];
    return worker_serve(prepare);
}
