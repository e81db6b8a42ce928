/* Whether a call's time depends on its secrets. lib/leakage/timing.h has the method and the reply.
 *
 * A case is "OPERATION VARIANT BITS [TURN]", and lib/leakage/ has a file for each kind. The secrets
 * follow from SEED and TURN, so the sides of a comparison get the same ones.
 */
#define OPENSSL_SUPPRESS_DEPRECATED /* only an RSA object lets stock switch blinding off */

#include "lib/leakage/controls.h"
#include "lib/leakage/kernels.h"
#include "lib/leakage/rsa.h"
#include "lib/leakage/wrappers.h"

static uint64_t seed;
static const char *key_directory;

static void require_size(long bits)
{
    if (bits < 2048 || bits > 64 * MAX_LIMBS || bits % 128)
        worker_fail("the sizes are 2048 to 4096 bits, in steps of 128");
}

static const char *prepare(const char *name, struct workload *workload)
{
    char operation[16], variant[16], *rest;
    int used = 0;
    if (sscanf(name, "%15s %15s%n", operation, variant, &used) != 2)
        worker_fail("a case is OPERATION VARIANT BITS [TURN]");
    const long bits = strtol(name + used, &rest, 10);
    subject.seed = (seed << 32 | strtoull(rest, NULL, 10)) * UINT64_C(0x9e3779b97f4a7c15);
    subject.both_random = strcmp(operation, "null") == 0;
    workload->own_turn = take_turn;
    secrets_start((size_t)bits / 64);
    stock_start();
    if (strcmp(operation, "wrapper") == 0) {
        wrapper_choose(variant);
        return NULL;
    }
    require_size(bits);
    if (strcmp(operation, "rsa-blinded") == 0 || strcmp(operation, "rsa-unblinded") == 0) {
        rsa_choose(key_directory, strcmp(operation, "rsa-blinded") == 0, variant, workload);
        return NULL;
    }
    if (strcmp(operation, "leaky") == 0) {
        leaky_choose(variant);
        return NULL;
    }
    if (strcmp(operation, "clock") == 0)
        return clock_choose(variant);
    return kernel_choose(subject.both_random ? "add" : operation, variant, workload);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        kernels_list();
        return 0;
    }
    if (argc == 4 && strcmp(argv[1], "--make-keys") == 0) {
        const long bits = strtol(argv[3], NULL, 10);
        require_size(bits);
        rsa_keys_write(argv[2], (int)bits);
        return 0;
    }
    if (argc != 3)
        worker_fail("usage: leakage SEED KEYS | --make-keys KEYS BITS | --list");
    seed = strtoull(argv[1], NULL, 10);
    key_directory = argv[2];
    return worker_serve(prepare);
}
