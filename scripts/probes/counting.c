/* Times the counting that `shimbench status` rests on, beside the signatures that it counts.
 *
 * Usage: counting KEY_DIRECTORY KEY THREADS SIGNATURES COUNTS. Each thread signs, and straight
 * afterwards counts that many times with the shim's own code, on caches as signing left them.
 * Prints the ticks spent counting, the clock's own included, and those spent signing.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "lib/signer.h"
#include "lib/ticks.h"
#include "report/live.h"

enum { MAX_THREADS = 1024 };

static EVP_PKEY *key;
static long signatures, counts;
static atomic_ullong counting, signing;

static void *sign_and_count(void *unused)
{
    struct signer signer;
    signer_open(&signer, key);
    signer_sign(&signer);
    live_count(COUNT_PRIVATE_OPS);
    unsigned long long in_counts = 0, in_signatures = 0;
    for (long i = 0; i < signatures; i++) {
        const unsigned long long start = fenced_ticks();
        signer_sign(&signer);
        const unsigned long long middle = fenced_ticks();
        for (long n = 0; n < counts; n++)
            live_count((enum counter)(n * 3 % COUNTER_COUNT));
        in_counts += fenced_ticks() - middle;
        in_signatures += middle - start;
    }
    signer_close(&signer);
    counting += in_counts;
    signing += in_signatures;
    return unused;
}

int main(int argc, char **argv)
{
    static pthread_t threads[MAX_THREADS];
    const long thread_count = argc == 6 ? strtol(argv[3], NULL, 10) : 0;
    if (thread_count < 1 || thread_count > MAX_THREADS)
        worker_fail("usage: counting KEY_DIRECTORY KEY THREADS SIGNATURES COUNTS");
    key = key_of_case(argv[1], argv[2]);
    signatures = strtol(argv[4], NULL, 10);
    counts = strtol(argv[5], NULL, 10);
    live_start();
    for (long i = 0; i < thread_count; i++)
        if (pthread_create(&threads[i], NULL, sign_and_count, NULL))
            worker_fail("cannot start that many threads");
    for (long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    printf("%llu %llu\n", counting, signing);
    return 0;
}
