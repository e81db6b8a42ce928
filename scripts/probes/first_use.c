/* Times the first signature of a freshly loaded key. Loading it is not timed.
 *
 * Usage: first_use SEED KEY_DIRECTORY. Cases: "KEY in-process".
 */
#include "lib/signer.h"

static const char *directory, *case_name;

static double first_signature_ns(void)
{
    EVP_PKEY *key = key_of_case(directory, case_name);
    struct signer signer;
    signer_open(&signer, key);
    double start = worker_now_ns();
    signer_sign(&signer);
    double took = worker_now_ns() - start;
    signer_close(&signer);
    EVP_PKEY_free(key);
    return took;
}

/* The warm-up key pays for what a process does once, such as seeding its random generator. */
static void take_turn(double warm_up_ns, double turn_ns)
{
    if (warm_up_ns > 0)
        first_signature_ns();
    double spent = 0;
    do {
        double took = first_signature_ns();
        printf(" %.0f", took);
        spent += took;
    } while (spent < turn_ns);
}

static const char *prepare(const char *name, struct workload *work)
{
    case_name = name;
    work->own_turn = take_turn;
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        worker_fail("usage: first_use SEED KEY_DIRECTORY");
    directory = argv[2];
    return worker_serve(prepare);
}
