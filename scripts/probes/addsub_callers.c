/* Times what runs on top of add and sub, or beside them.
 *
 * Usage: addsub_callers SEED. Cases: "BN_mul BITS", "ECDSA P-384 sign", "ECDSA P-384 verify",
 * and "scalar neighbour": a long chain of scalar multiplications, with one 8,192-bit BN_add
 * before it, which takes about 0.2% of the time. If wide vectors lower the clock, it slows down.
 */
#include <openssl/bn.h>
#include <openssl/evp.h>

#include "lib/worker.h"

enum { MAX_BYTES = 1 << 17, CHECK_PRIME = 2147483647, NEIGHBOUR_STEPS = 20000 };

static uint64_t seed;
static BN_CTX *ctx;
static BIGNUM *r, *a, *b;

static EVP_PKEY_CTX *signer, *verifier;
static unsigned char digest[48], signature[128];
static size_t signature_length;

static BIGNUM *random_number(long bytes)
{
    static unsigned char buffer[MAX_BYTES];
    for (long i = 0; i < bytes; i++)
        buffer[i] = (unsigned char)worker_random(&seed);
    buffer[0] |= 0x80;
    return BN_bin2bn(buffer, (int)bytes, NULL);
}

static void choose_operands(long bits)
{
    if (bits < 64 || bits / 8 > MAX_BYTES)
        worker_fail("size out of range");
    BN_free(r);
    BN_free(a);
    BN_free(b);
    a = random_number(bits / 8);
    b = random_number(bits / 8);
    r = BN_new();
    if (!a || !b || !r)
        worker_fail("out of memory");
}

static uint64_t residue(const BIGNUM *n)
{
    return BN_mod_word(n, CHECK_PRIME);
}

static void multiply(long count)
{
    for (long i = 0; i < count; i++)
        BN_mul(r, a, b, ctx);
}

static void check_product(void)
{
    if (residue(r) != residue(a) * residue(b) % CHECK_PRIME)
        worker_fail("libcrypto gave a wrong product");
}

static void neighbour(long count)
{
    for (long i = 0; i < count; i++) {
        BN_add(r, a, b);
        uint64_t x = seed | 1;
        for (int step = 0; step < NEIGHBOUR_STEPS; step++)
            __asm__ volatile("imul %0, %0" : "+r"(x) : : "cc");
    }
}

static void check_sum(void)
{
    if (residue(r) != (residue(a) + residue(b)) % CHECK_PRIME)
        worker_fail("libcrypto gave a wrong sum");
}

static void sign(long count)
{
    for (long i = 0; i < count; i++) {
        signature_length = sizeof signature;
        if (EVP_PKEY_sign(signer, signature, &signature_length, digest, sizeof digest) <= 0)
            worker_fail("ECDSA signing failed");
    }
}

static void verify(long count)
{
    for (long i = 0; i < count; i++)
        if (EVP_PKEY_verify(verifier, signature, signature_length, digest, sizeof digest) != 1)
            worker_fail("an ECDSA signature did not verify");
}

static void check_signature(void)
{
    verify(1);
}

/* Verification's time depends on the signature, so each turn gets a new one. */
static void start_ecdsa(void)
{
    if (!signer) {
        EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-384");
        signer = EVP_PKEY_CTX_new(key, NULL);
        verifier = EVP_PKEY_CTX_new(key, NULL);
        if (!signer || !verifier || EVP_PKEY_sign_init(signer) <= 0 ||
            EVP_PKEY_verify_init(verifier) <= 0)
            worker_fail("cannot set up ECDSA on P-384");
        EVP_PKEY_free(key);
    }
    sign(1);
}

static const char *prepare(const char *name, struct workload *work)
{
    if (strncmp(name, "BN_mul ", strlen("BN_mul ")) == 0) {
        choose_operands(strtol(name + strlen("BN_mul "), NULL, 10));
        work->run = multiply;
        work->check = check_product;
    } else if (strcmp(name, "scalar neighbour") == 0) {
        choose_operands(8192);
        work->run = neighbour;
        work->check = check_sum;
    } else if (strncmp(name, "ECDSA P-384 ", strlen("ECDSA P-384 ")) == 0) {
        start_ecdsa();
        work->run = strstr(name, "verify") ? verify : sign;
        work->check = check_signature;
    } else {
        worker_fail("unknown case");
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        worker_fail("usage: addsub_callers SEED");
    seed = strtoull(argv[1], NULL, 10);
    ctx = BN_CTX_new();
    if (!ctx)
        worker_fail("out of memory");
    return worker_serve(prepare);
}
