/* Times BN_add and BN_sub, or GMP's mpz_add and mpz_sub on the same operands.
 *
 * Usage: addsub SEED [gmp]. Cases: "BN_add BITS" and "BN_sub BITS".
 */
#include <openssl/bn.h>
#include <stdbool.h>

#include "gmp_peer.h"
#include "worker.h"

enum { MAX_BYTES = 1 << 17 };

static uint64_t seed;
static bool use_gmp;

/* Little-endian. The expected result has one more byte, for the carry. */
static unsigned char a_bytes[MAX_BYTES], b_bytes[MAX_BYTES], expected[MAX_BYTES + 1];
static int length;

static struct {
    int (*operation)(BIGNUM *, const BIGNUM *, const BIGNUM *);
    BIGNUM *r, *a, *b;
} bn;

static struct {
    gmp_binary *operation;
    gmp_integer r, a, b;
} gmp;

/* Random a > b of full length, and their sum or difference worked out byte by byte. */
static void choose_operands(bool subtract)
{
    uint64_t state = seed + (uint64_t)length;
    for (int i = 0; i < length; i++) {
        a_bytes[i] = (unsigned char)worker_random(&state);
        b_bytes[i] = (unsigned char)worker_random(&state);
    }
    a_bytes[length - 1] |= 0x80;
    b_bytes[length - 1] = (b_bytes[length - 1] & 0x7f) | 0x40;

    unsigned carry = subtract; /* a - b is a + ~b + 1 */
    for (int i = 0; i < length; i++) {
        carry += a_bytes[i] + (subtract ? 0xffU - b_bytes[i] : b_bytes[i]);
        expected[i] = (unsigned char)carry;
        carry >>= 8;
    }
    expected[length] = subtract ? 0 : (unsigned char)carry;
}

static void run_bn(long count)
{
    for (long i = 0; i < count; i++)
        bn.operation(bn.r, bn.a, bn.b);
}

static void check_and_free_bn(void)
{
    BIGNUM *want = BN_lebin2bn(expected, length + 1, NULL);
    if (!want || BN_cmp(bn.r, want) != 0)
        worker_fail("libcrypto gave a wrong result");
    BN_free(want);
    BN_free(bn.r);
    BN_free(bn.a);
    BN_free(bn.b);
}

static const char *prepare_bn(bool subtract, struct workload *work)
{
    bn.operation = subtract ? BN_sub : BN_add;
    bn.a = BN_lebin2bn(a_bytes, length, NULL);
    bn.b = BN_lebin2bn(b_bytes, length, NULL);
    bn.r = BN_new();
    if (!bn.a || !bn.b || !bn.r)
        worker_fail("out of memory");
    work->run = run_bn;
    work->check = check_and_free_bn;
    return NULL;
}

static void run_gmp(long count)
{
    for (long i = 0; i < count; i++)
        gmp.operation(&gmp.r, &gmp.a, &gmp.b);
}

static void check_and_free_gmp(void)
{
    gmp_from_bytes(&gmp.a, expected, (size_t)length + 1);
    if (gmp_compare(&gmp.r, &gmp.a) != 0)
        worker_fail("GMP gave a wrong result");
    gmp_clear(&gmp.r);
    gmp_clear(&gmp.a);
    gmp_clear(&gmp.b);
}

static const char *prepare_gmp(bool subtract, struct workload *work)
{
    gmp.operation = (gmp_binary *)gmp_symbol(subtract ? "__gmpz_sub" : "__gmpz_add");
    if (!gmp.operation)
        return GMP_MISSING;
    gmp_init(&gmp.r);
    gmp_init(&gmp.a);
    gmp_init(&gmp.b);
    gmp_from_bytes(&gmp.a, a_bytes, (size_t)length);
    gmp_from_bytes(&gmp.b, b_bytes, (size_t)length);
    work->run = run_gmp;
    work->check = check_and_free_gmp;
    return NULL;
}

static const char *prepare(const char *name, struct workload *work)
{
    const size_t prefix = strlen("BN_add ");
    bool subtract = strncmp(name, "BN_sub ", prefix) == 0;
    if (!subtract && strncmp(name, "BN_add ", prefix) != 0)
        worker_fail("unknown case");
    long bytes = strtol(name + prefix, NULL, 10) / 8;
    if (bytes < 1 || bytes > MAX_BYTES)
        worker_fail("size out of range");
    length = (int)bytes;
    choose_operands(subtract);
    return use_gmp ? prepare_gmp(subtract, work) : prepare_bn(subtract, work);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        worker_fail("usage: addsub SEED [gmp]");
    seed = strtoull(argv[1], NULL, 10);
    use_gmp = argc > 2 && strcmp(argv[2], "gmp") == 0;

    /* Shifts the heap, so that no one alignment of the limbs decides the result. */
    uint64_t state = seed;
    void *volatile padding = malloc(1 + worker_random(&state) % 4096);
    int status = worker_serve(prepare);
    free(padding);
    return status;
}
