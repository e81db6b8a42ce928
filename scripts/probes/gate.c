/* What `shimbench check` times between two shims. Every result is checked.
 *
 * Usage: gate SEED KEY_DIRECTORY. Cases, where the directory holds rsaBITS.pem:
 *
 *     rsaBITS sign, rsaBITS verify       through EVP
 *     rsaBITS sign after a warm-up       the same, under a name of its own
 *     BN_add BITS, BN_sub BITS           these need no key
 *     inverse BITS, gcd BITS             of a random number and the key's modulus
 *     modexp-pair BITS                   both halves of the key's CRT
 *     modexp-single BITS                 its private exponent at once
 */
#define OPENSSL_SUPPRESS_DEPRECATED
#include "lib/operands.h"
#include "lib/signer.h"

/* Sixteen turns of signing make one blinding cycle. */
enum { SIGNATURES_PER_TURN = BLINDING_CYCLE / 16, MAX_KEYS = 8, POOL = 4 };
/* A signature is long enough to warm the caches itself. Only a lowered clock needs more. */
enum { LEAST_WARM_UP_NS = 1000000 };

static struct key {
    int bits;
    struct signer timed, warming; /* on two copies, so that warm-ups don't advance the cycle */
    EVP_PKEY_CTX *verifier;
    const RSA *rsa;
    BN_MONT_CTX *mont_n, *mont_p, *mont_q;
} keys[MAX_KEYS], *key;

static const char *directory;
static uint64_t random_state;
static BIGNUM *a[POOL], *b[POOL], *r[POOL];

static BN_MONT_CTX *montgomery(const BIGNUM *modulus)
{
    BN_MONT_CTX *mont = BN_MONT_CTX_new();
    MUST(mont && BN_MONT_CTX_set(mont, modulus, operand_context()));
    return mont;
}

static void select_key(int bits)
{
    for (key = keys; key->bits && key->bits != bits; key++)
        MUST(key + 1 < keys + MAX_KEYS);
    if (key->bits)
        return;
    char name[32];
    snprintf(name, sizeof name, "rsa%d", bits);
    EVP_PKEY *loaded = key_of_case(directory, name), *copy = EVP_PKEY_dup(loaded);
    key->bits = bits;
    MUST(copy && (key->rsa = EVP_PKEY_get0_RSA(loaded)));
    signer_open(&key->timed, loaded);
    signer_open(&key->warming, copy);
    signer_sign(&key->timed);
    MUST((key->verifier = EVP_PKEY_CTX_new(loaded, NULL)) &&
         EVP_PKEY_verify_init(key->verifier) > 0);
    key->mont_n = montgomery(RSA_get0_n(key->rsa));
    key->mont_p = montgomery(RSA_get0_p(key->rsa));
    key->mont_q = montgomery(RSA_get0_q(key->rsa));
}

static void verify(long count)
{
    for (long i = 0; i < count; i++)
        if (EVP_PKEY_verify(key->verifier, key->timed.signature, key->timed.length, signed_digest,
                            sizeof signed_digest) != 1)
            worker_fail("libcrypto gave a wrong signature");
}

/* A fixed count, so that every round holds the same number of blinding's refreshes. */
static void signing_turn(double warm_up_ns, double turn_ns)
{
    (void)turn_ns;
    if (warm_up_ns > LEAST_WARM_UP_NS)
        for (double begun = worker_now_ns(); worker_now_ns() - begun < warm_up_ns;)
            signer_sign(&key->warming);
    double start = worker_now_ns();
    for (int i = 0; i < SIGNATURES_PER_TURN; i++)
        signer_sign(&key->timed);
    printf(" %.3f", (worker_now_ns() - start) / SIGNATURES_PER_TURN);
    verify(1);
}

static void add(long count)
{
    for (long i = 0; i < count; i++)
        MUST(BN_add(r[i % POOL], a[i % POOL], b[i % POOL]));
}

static void subtract(long count)
{
    for (long i = 0; i < count; i++)
        MUST(BN_sub(r[i % POOL], a[i % POOL], b[i % POOL]));
}

/* Whether x + y = sum modulo a prime, without any addition of libcrypto's. */
static bool adds_up(const BIGNUM *x, const BIGNUM *y, const BIGNUM *sum)
{
    const BN_ULONG prime = 4294967291U;
    return (BN_mod_word(x, prime) + BN_mod_word(y, prime)) % prime == BN_mod_word(sum, prime);
}

static void check_sum(void)
{
    MUST(adds_up(a[0], b[0], r[0]));
}

static void check_difference(void)
{
    MUST(adds_up(r[0], b[0], a[0]));
}

static void invert(long count)
{
    for (long i = 0; i < count; i++)
        MUST(BN_mod_inverse(r[i % POOL], a[i % POOL], RSA_get0_n(key->rsa), operand_context()));
}

static void check_inverse(void)
{
    MUST(operand_is_inverse(r[0], a[0], RSA_get0_n(key->rsa)));
}

static void gcd(long count)
{
    for (long i = 0; i < count; i++)
        MUST(BN_gcd(r[i % POOL], a[i % POOL], RSA_get0_n(key->rsa), operand_context()));
}

static void check_gcd(void)
{
    MUST(BN_is_one(r[0]));
}

static void power_pair(long count)
{
    const RSA *rsa = key->rsa;
    for (long i = 0; i < count; i++)
        MUST(BN_mod_exp_mont_consttime_x2(r[0], b[0], RSA_get0_dmp1(rsa), RSA_get0_p(rsa),
                                          key->mont_p, r[1], b[1], RSA_get0_dmq1(rsa),
                                          RSA_get0_q(rsa), key->mont_q, operand_context()));
}

static void power_single(long count)
{
    for (long i = 0; i < count; i++)
        MUST(BN_mod_exp_mont_consttime(r[0], a[0], RSA_get0_d(key->rsa), RSA_get0_n(key->rsa),
                                       operand_context(), key->mont_n));
}

/* The public exponent undoes a private one, here by plain products and divisions. */
static void check_root(const BIGNUM *root, const BIGNUM *of, const BIGNUM *modulus)
{
    BIGNUM *power = operand_new(), *unflagged = BN_dup(modulus);
    MUST(BN_mod_exp_simple(power, root, RSA_get0_e(key->rsa), unflagged, operand_context()));
    MUST(BN_cmp(power, of) == 0);
    BN_free(power);
    BN_free(unflagged);
}

static void check_pair(void)
{
    check_root(r[0], b[0], RSA_get0_p(key->rsa));
    check_root(r[1], b[1], RSA_get0_q(key->rsa));
}

static void check_single(void)
{
    check_root(r[0], a[0], RSA_get0_n(key->rsa));
}

static const struct kind {
    const char *pattern;
    bool keyed;
    struct workload work;
} kinds[] = {
    {"rsa%d sign%n", true, {.own_turn = signing_turn}},
    {"rsa%d sign after a warm-up%n", true, {.own_turn = signing_turn}},
    {"rsa%d verify%n", true, {.run = verify}},
    {"BN_add %d%n", false, {.run = add, .check = check_sum}},
    {"BN_sub %d%n", false, {.run = subtract, .check = check_difference}},
    {"inverse %d%n", true, {.run = invert, .check = check_inverse}},
    {"gcd %d%n", true, {.run = gcd, .check = check_gcd}},
    {"modexp-pair %d%n", true, {.run = power_pair, .check = check_pair}},
    {"modexp-single %d%n", true, {.run = power_single, .check = check_single}},
};

/* Where operands lie moves BN_add by a fifth. Every turn has new ones, behind a gap of random
 * length, and none is freed: so no build can be lucky for a whole round. */
static BIGNUM *placed_anew(int bits)
{
    static void *volatile gap;
    MUST(gap = malloc(1 + worker_random(&random_state) % 2048));
    BIGNUM *x = operand_new();
    operand_random(x, bits, &random_state);
    return x;
}

/* Always a > b. With a key, a is below its modulus and b below its primes. */
static void choose_operands(int bits, bool keyed)
{
    for (int i = 0; i < POOL; i++) {
        a[i] = placed_anew(keyed ? bits - 1 : bits);
        b[i] = placed_anew(keyed ? bits / 2 - 1 : bits - 1);
        r[i] = placed_anew(bits + 1);
    }
}

static const char *prepare(const char *name, struct workload *work)
{
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        int bits = 0, end = 0;
        if (sscanf(name, kinds[i].pattern, &bits, &end) != 1 || !end || name[end])
            continue;
        if (kinds[i].keyed)
            select_key(bits);
        if (kinds[i].work.check)
            choose_operands(bits, kinds[i].keyed);
        *work = kinds[i].work;
        work->granule = 1;
        return NULL;
    }
    worker_fail("unknown case");
}

int main(int argc, char **argv)
{
    if (argc != 3)
        worker_fail("usage: gate SEED KEY_DIRECTORY");
    random_state = strtoull(argv[1], NULL, 10);
    directory = argv[2];
    MUST(OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CONFIG, NULL));
    return worker_serve(prepare);
}
