/* Times one search for primes, and checks what it found.
 *
 * Usage: keygen SEED DIRECTORY [ipp MILLER_RABIN_ROUNDS | boringssl]. Case: "KIND-BITS INDEX",
 * where KIND is RSA for a key with e = 65537, DSA for parameters, or prime; peers have only RSA.
 * The reply is the time and a fingerprint of all that was found. SEED, BITS and INDEX fix the
 * random stream, except in BoringSSL, whose generator cannot be replaced.
 */
#define OPENSSL_SUPPRESS_DEPRECATED

#include <inttypes.h>
#include <openssl/dsa.h>

#include "lib/seeded_rand.h"
#include "peers/boringssl.h"
#include "peers/ipp.h"

static uint64_t seed;
static int bits, ipp_rounds;

/* Returns the nanoseconds that the library took. A search also checks, and may set fewer parts. */
typedef double maker(BIGNUM *parts[KEY_PARTS]);
static maker *generate, *search;

static double generate_openssl(BIGNUM *parts[KEY_PARTS])
{
    EVP_PKEY *key = NULL;
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, "RSA", NULL);
    MUST(context && EVP_PKEY_keygen_init(context) > 0);
    MUST(EVP_PKEY_CTX_set_rsa_keygen_bits(context, bits) > 0);
    double start = worker_now_ns();
    MUST(EVP_PKEY_keygen(context, &key) > 0);
    double spent = worker_now_ns() - start;
    key_parts(key, parts);
    EVP_PKEY_free(key);
    EVP_PKEY_CTX_free(context);
    return spent;
}

static int random_words(uint32_t *words, int wanted_bits, void *context)
{
    (void)context;
    seeded_rand_bytes((unsigned char *)words, (wanted_bits + 31) / 32 * 4);
    return 0;
}

static double generate_ipp(BIGNUM *parts[KEY_PARTS])
{
    static const uint8_t f4[] = {1, 0, 1};
    struct ipp_key key;
    ipp_key_init(&key, bits);
    void **x = key.parts, *wanted_e = x[KEY_QINV]; /* free until the key is exported */
    MUST(PEER(ippsSetOctString_BN)(f4, sizeof f4, wanted_e) == 0);
    int status;
    double start = worker_now_ns();
    do /* IPP gives up after a fixed number of candidates, and its caller has to start again. */
        status = PEER(ippsRSA_GenerateKeys)(wanted_e, x[KEY_N], x[KEY_E], x[KEY_D], key.private_key,
                                            key.scratch, ipp_rounds, NULL, random_words, NULL);
    while (status == IPP_INSUFFICIENT_ENTROPY);
    double spent = worker_now_ns() - start;
    MUST(status == 0);
    ipp_key_export(&key, bits, parts);
    ipp_key_free(&key);
    return spent;
}

static double generate_boringssl(BIGNUM *parts[KEY_PARTS])
{
    RSA *key = PEER(RSA_new)();
    BIGNUM *e = PEER(BN_new)();
    MUST(key && e && PEER(BN_set_word)(e, RSA_F4));
    double start = worker_now_ns();
    MUST(PEER(RSA_generate_key_ex)(key, bits, e, NULL));
    double spent = worker_now_ns() - start;
    EVP_PKEY *copy = boringssl_export(key);
    key_parts(copy, parts);
    EVP_PKEY_free(copy);
    PEER(RSA_free)(key);
    PEER(BN_free)(e);
    return spent;
}

/* Fermat's test is enough for a prime that nobody chose to deceive it. */
static bool is_prime(const BIGNUM *x)
{
    BIGNUM *order = BN_dup(x), *power = operand_new();
    MUST(order && BN_sub_word(order, 1) && BN_set_word(power, 3));
    MUST(BN_mod_exp(power, power, order, x, operand_context()));
    bool right = BN_is_one(power);
    BN_free(order);
    BN_free(power);
    return right;
}

static bool half_is_right(BIGNUM *const parts[KEY_PARTS], const BIGNUM *prime, const BIGNUM *d_half)
{
    BIGNUM *order = BN_dup(prime), *x = operand_new();
    MUST(order && BN_sub_word(order, 1) && BN_mod(x, parts[KEY_D], order, operand_context()));
    bool right = is_prime(prime) && BN_cmp(x, d_half) == 0 &&
                 operand_is_inverse(d_half, parts[KEY_E], order);
    BN_free(order);
    BN_free(x);
    return right;
}

static void check(BIGNUM *const parts[KEY_PARTS])
{
    const BIGNUM *p = parts[KEY_P], *q = parts[KEY_Q];
    BIGNUM *n = operand_new();
    MUST(BN_mul(n, p, q, operand_context()));
    if (BN_num_bits(n) != bits || BN_cmp(n, parts[KEY_N]) != 0 ||
        !BN_is_word(parts[KEY_E], RSA_F4) || !half_is_right(parts, p, parts[KEY_DP]) ||
        !half_is_right(parts, q, parts[KEY_DQ]) || !operand_is_inverse(parts[KEY_QINV], q, p))
        worker_fail("wrong result: the key is not a valid RSA key of that size");
    BN_free(n);
}

static double search_rsa(BIGNUM *parts[KEY_PARTS])
{
    double spent = generate(parts);
    check(parts);
    return spent;
}

/* What `openssl dsaparam BITS` does. */
static double search_dsa(BIGNUM *parts[KEY_PARTS])
{
    EVP_PKEY *found = NULL;
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, "DSA", NULL);
    MUST(context && EVP_PKEY_paramgen_init(context) > 0);
    MUST(EVP_PKEY_CTX_set_dsa_paramgen_bits(context, bits) > 0);
    double start = worker_now_ns();
    MUST(EVP_PKEY_paramgen(context, &found) > 0);
    double spent = worker_now_ns() - start;
    MUST(EVP_PKEY_get_bn_param(found, OSSL_PKEY_PARAM_FFC_P, &parts[0]));
    MUST(EVP_PKEY_get_bn_param(found, OSSL_PKEY_PARAM_FFC_Q, &parts[1]));
    MUST(EVP_PKEY_get_bn_param(found, OSSL_PKEY_PARAM_FFC_G, &parts[2]));
    const BIGNUM *p = parts[0], *q = parts[1], *g = parts[2];
    BIGNUM *power = operand_new();
    MUST(BN_mod_exp_simple(power, g, q, p, operand_context()));
    if (BN_num_bits(p) != bits || !is_prime(p) || !is_prime(q) || BN_is_one(g) || !BN_is_one(power))
        worker_fail("wrong result: these are not valid DSA parameters of that size");
    BN_free(power);
    EVP_PKEY_free(found);
    EVP_PKEY_CTX_free(context);
    return spent;
}

/* What `openssl prime -generate -bits BITS` does. */
static double search_prime(BIGNUM *parts[KEY_PARTS])
{
    parts[0] = operand_new();
    double start = worker_now_ns();
    MUST(BN_generate_prime_ex(parts[0], bits, 0, NULL, NULL, NULL));
    double spent = worker_now_ns() - start;
    if (BN_num_bits(parts[0]) != bits || !is_prime(parts[0]))
        worker_fail("wrong result: this is no prime of that size");
    return spent;
}

/* Of the numbers, and of how far the stream was read: each candidate and each round draws from it.
 * It is short enough for a double. */
static uint64_t fingerprint(BIGNUM *const parts[KEY_PARTS])
{
    uint64_t hash = seeded_rand.state;
    for (int i = 0; i < KEY_PARTS && parts[i]; i++) {
        unsigned char bytes[KEY_MAX_BYTES];
        for (int length = BN_bn2bin(parts[i], bytes); length > 0; length--) {
            hash += bytes[length - 1];
            uint32_t high = worker_random(&hash);
            hash ^= high;
        }
    }
    return hash >> 12;
}

/* A search takes long enough to need no warm-up. */
static void one_search(double warm_up_ns, double turn_ns)
{
    (void)warm_up_ns;
    (void)turn_ns;
    BIGNUM *parts[KEY_PARTS] = {NULL};
    double spent = search(parts);
    printf(" %.0f %" PRIu64, spent, fingerprint(parts));
    key_parts_free(parts);
}

static const char *prepare(const char *name, struct workload *work)
{
    search = worker_after(name, "RSA-")     ? search_rsa
             : worker_after(name, "DSA-")   ? search_dsa
             : worker_after(name, "prime-") ? search_prime
                                            : NULL;
    if (!search || (search != search_rsa && generate != generate_openssl))
        worker_fail("unknown case");
    char *rest;
    long size = strtol(strchr(name, '-') + 1, &rest, 10);
    if (size < 512 || size > 8 * KEY_MAX_BYTES || size % 128)
        worker_fail("size out of range");
    bits = (int)size;
    seeded_rand_start(seed << 32 ^ (uint64_t)bits << 16 ^ strtoull(rest, NULL, 10));
    work->own_turn = one_search;
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        generate = generate_openssl;
    } else if (argc == 5 && strcmp(argv[3], "ipp") == 0) {
        ipp_load(argv[2], false);
        ipp_rounds = (int)strtol(argv[4], NULL, 10);
        generate = generate_ipp;
    } else if (argc == 4 && strcmp(argv[3], "boringssl") == 0) {
        peer_load(argv[2], "boringssl");
        generate = generate_boringssl;
    } else {
        worker_fail("usage: keygen SEED DIRECTORY [ipp MILLER_RABIN_ROUNDS | boringssl]");
    }
    seed = strtoull(argv[1], NULL, 10);
    return worker_serve(prepare);
}
