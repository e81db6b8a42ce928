/* Times BN_add and BN_sub; or, on the same operands, GMP's mpz_add and mpz_sub or a bare XOR.
 *
 * Usage: addsub SEED [gmp|floor]. A case is "BN_add BITS[+BITS] [VARIANT]", or BN_sub likewise:
 *
 *     chain          r = r + b, so that each call waits for the one before
 *     random         as without a variant: independent calls on random operands
 *     ripple         operands whose carry runs from the lowest limb to the highest
 *     instructions   answers with the instructions that one call executes, and not its time
 */
#include <openssl/bn.h>
#include <openssl/crypto.h>
#include <stdbool.h>

#include "lib/single_step.h"
#include "lib/worker.h"
#include "peers/gmp.h"

enum { MAX_BYTES = 1 << 17, CHECK_PRIME = 2147483647 };

static uint64_t seed;
static const char *side = "";

static struct {
    bool subtract, chain, ripple, instructions;
    int length, b_length; /* bytes */
} job;

/* Little-endian. The expected result has one more byte, for the carry. */
static unsigned char a_bytes[MAX_BYTES], b_bytes[MAX_BYTES], expected[MAX_BYTES + 1];

static struct {
    int (*operation)(BIGNUM *, const BIGNUM *, const BIGNUM *);
    BIGNUM *r, *a, *b;
    uint64_t calls, allocations;
} bn;

static struct {
    gmp_binary *operation;
    gmp_integer r, a, b;
} gmp;

static struct {
    uint64_t *r, *a, *b;
} plain;

/* a > b, each of its full length, and their sum or difference worked out byte by byte. */
static void choose_operands(void)
{
    uint64_t state = seed + (uint64_t)job.length;
    for (int i = 0; i < job.length; i++) {
        a_bytes[i] = job.ripple ? (job.subtract ? 0 : 0xff) : (unsigned char)worker_random(&state);
        b_bytes[i] = job.ripple ? i == 0 : (unsigned char)worker_random(&state);
    }
    memset(b_bytes + job.b_length, 0, job.length - job.b_length);
    a_bytes[job.length - 1] |= 0x80;
    b_bytes[job.b_length - 1] = (b_bytes[job.b_length - 1] & 0x7f) | 0x40;
    if (job.chain) { /* leaves room for 2^56 steps either way, so that the length stays */
        a_bytes[job.length - 1] = 0x80;
        memset(b_bytes + job.b_length - 8, 0, 8);
        b_bytes[job.b_length - 8] = 1;
    }

    unsigned carry = job.subtract; /* a - b is a + ~b + 1 */
    for (int i = 0; i < job.length; i++) {
        carry += a_bytes[i] + (job.subtract ? 0xffU - b_bytes[i] : b_bytes[i]);
        expected[i] = (unsigned char)carry;
        carry >>= 8;
    }
    expected[job.length] = job.subtract ? 0 : (unsigned char)carry;
}

static void *counted_malloc(size_t size, const char *file, int line)
{
    (void)file, (void)line;
    bn.allocations++;
    return malloc(size);
}

static void *plain_realloc(void *block, size_t size, const char *file, int line)
{
    (void)file, (void)line;
    return realloc(block, size);
}

static void plain_free(void *block, const char *file, int line)
{
    (void)file, (void)line;
    free(block);
}

/* The operands stay in registers here and for GMP, as they would in a caller's loop. */
static void run_bn(long count)
{
    int (*operation)(BIGNUM *, const BIGNUM *, const BIGNUM *) = bn.operation;
    BIGNUM *r = bn.r, *a = job.chain ? bn.r : bn.a, *b = bn.b;
    for (long i = 0; i < count; i++)
        operation(r, a, b);
    bn.calls += (uint64_t)count;
}

static bool chain_adds_up(void)
{
    uint64_t steps = bn.calls % CHECK_PRIME * BN_mod_word(bn.b, CHECK_PRIME) % CHECK_PRIME;
    uint64_t want = BN_mod_word(bn.a, CHECK_PRIME) + (job.subtract ? CHECK_PRIME - steps : steps);
    return BN_mod_word(bn.r, CHECK_PRIME) == want % CHECK_PRIME;
}

static void check_and_free_bn(void)
{
    if (bn.allocations)
        worker_fail("a call allocated memory, though its result had room");
    BIGNUM *want = BN_lebin2bn(expected, job.length + 1, NULL);
    if (!want || (job.chain ? !chain_adds_up() : BN_cmp(bn.r, want) != 0))
        worker_fail("libcrypto gave a wrong result");
    BN_free(want);
    BN_free(bn.r);
    BN_free(bn.a);
    BN_free(bn.b);
}

static const char *prepare_bn(struct workload *work)
{
    bn.operation = job.subtract ? BN_sub : BN_add;
    bn.a = BN_lebin2bn(a_bytes, job.length, NULL);
    bn.b = BN_lebin2bn(b_bytes, job.b_length, NULL);
    bn.r = BN_new();
    if (!bn.a || !bn.b || !bn.r || !bn.operation(bn.r, bn.a, bn.b))
        worker_fail("out of memory");
    bn.calls = 1;
    bn.allocations = 0;
    work->run = run_bn;
    work->check = check_and_free_bn;
    return NULL;
}

static void run_gmp(long count)
{
    gmp_binary *operation = gmp.operation;
    for (long i = 0; i < count; i++)
        operation(&gmp.r, &gmp.a, &gmp.b);
}

static void check_and_free_gmp(void)
{
    gmp_from_bytes(&gmp.a, expected, (size_t)job.length + 1);
    if (gmp_compare(&gmp.r, &gmp.a) != 0)
        worker_fail("GMP gave a wrong result");
    gmp_clear(&gmp.r);
    gmp_clear(&gmp.a);
    gmp_clear(&gmp.b);
}

static const char *prepare_gmp(struct workload *work)
{
    gmp.operation = (gmp_binary *)gmp_symbol(job.subtract ? "__gmpz_sub" : "__gmpz_add");
    if (!gmp.operation)
        return GMP_MISSING;
    gmp_init(&gmp.r);
    gmp_init(&gmp.a);
    gmp_init(&gmp.b);
    gmp_from_bytes(&gmp.a, a_bytes, (size_t)job.length);
    gmp_from_bytes(&gmp.b, b_bytes, (size_t)job.length);
    work->run = run_gmp;
    work->check = check_and_free_gmp;
    return NULL;
}

/* The same loads and stores with no carries and no BIGNUM, in the widest vectors at hand. */
#define XOR(name, extension, limbs)                                                                \
    __attribute__((target(extension), noinline)) static void name(uint64_t *r, const uint64_t *a,  \
                                                                  const uint64_t *b, size_t n)     \
    {                                                                                              \
        typedef uint64_t vector __attribute__((vector_size(8 * (limbs)), aligned(8), may_alias));  \
        size_t i = 0;                                                                              \
        for (; i + (limbs) <= n; i += (limbs))                                                     \
            *(vector *)(r + i) = *(const vector *)(a + i) ^ *(const vector *)(b + i);              \
        for (; i < n; i++)                                                                         \
            r[i] = a[i] ^ b[i];                                                                    \
    }
XOR(xor_512, "avx512f", 8)
XOR(xor_256, "avx2", 4)
XOR(xor_128, "sse2", 2)

static void run_floor(long count)
{
    void (*volatile widest)(uint64_t *, const uint64_t *, const uint64_t *, size_t) =
        __builtin_cpu_supports("avx512f") ? xor_512
        : __builtin_cpu_supports("avx2")  ? xor_256
                                          : xor_128;
    for (long i = 0; i < count; i++)
        widest(plain.r, plain.a, plain.b, (size_t)job.length / 8);
}

static void check_and_free_floor(void)
{
    for (int i = 0; i < job.length; i++)
        if (((unsigned char *)plain.r)[i] != (a_bytes[i] ^ b_bytes[i]))
            worker_fail("the XOR gave a wrong result");
    free(plain.r);
    free(plain.a);
    free(plain.b);
}

static const char *prepare_floor(struct workload *work)
{
    plain.a = malloc(job.length);
    plain.b = malloc(job.length);
    plain.r = malloc(job.length + 8);
    if (!plain.a || !plain.b || !plain.r)
        worker_fail("out of memory");
    memcpy(plain.a, a_bytes, job.length);
    memcpy(plain.b, b_bytes, job.length);
    work->run = run_floor;
    work->check = check_and_free_floor;
    return NULL;
}

static void (*counted_run)(long);

/* The difference between two runs is one call, with the few instructions of its loop. */
static void count_instructions(double warm_up_ns, double turn_ns)
{
    (void)warm_up_ns, (void)turn_ns;
    counted_run(1);
    long once = instructions_in(counted_run, 1);
    printf(" %ld", instructions_in(counted_run, 2) - once);
}

static void parse_case(const char *name)
{
    const size_t prefix = strlen("BN_add ");
    job.subtract = strncmp(name, "BN_sub ", prefix) == 0;
    if (!job.subtract && strncmp(name, "BN_add ", prefix) != 0)
        worker_fail("unknown case");
    char *rest;
    long bytes = strtol(name + prefix, &rest, 10) / 8;
    long b_bytes_used = *rest == '+' ? strtol(rest + 1, &rest, 10) / 8 : bytes;
    if (b_bytes_used < 8 || b_bytes_used > bytes || bytes > MAX_BYTES)
        worker_fail("size out of range");
    job.length = (int)bytes;
    job.b_length = (int)b_bytes_used;
    job.chain = strcmp(rest, " chain") == 0;
    job.ripple = strcmp(rest, " ripple") == 0;
    job.instructions = strcmp(rest, " instructions") == 0;
}

static const char *prepare(const char *name, struct workload *work)
{
    parse_case(name);
    choose_operands();
    const char *skipped = strcmp(side, "gmp") == 0     ? prepare_gmp(work)
                          : strcmp(side, "floor") == 0 ? prepare_floor(work)
                                                       : prepare_bn(work);
    if (job.instructions) {
        counted_run = work->run;
        work->own_turn = count_instructions;
    }
    return skipped;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        worker_fail("usage: addsub SEED [gmp|floor]");
    seed = strtoull(argv[1], NULL, 10);
    side = argc > 2 ? argv[2] : "";
    if (!CRYPTO_set_mem_functions(counted_malloc, plain_realloc, plain_free))
        worker_fail("libcrypto allocated memory before the probe could count it");

    /* Shifts the heap, so that no one alignment of the limbs decides the result. */
    uint64_t state = seed;
    void *volatile padding = malloc(1 + worker_random(&state) % 4096);
    int status = worker_serve(prepare);
    free(padding);
    return status;
}
