/* Uses the inverse as programs do. Usage: inverse_use sign KEY COUNT | threads | starved */
#include <openssl/bn.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 4, SMALL_STACK = 32 * 1024 };

static void require(int condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        exit(EXIT_FAILURE);
    }
}

/* PKCS #1 v1.5 signatures are deterministic, so a wrong unblinding shows in the output. */
static void sign(const char *path, long count)
{
    BIO *file = BIO_new_file(path, "r");
    EVP_PKEY *key = PEM_read_bio_PrivateKey(file, NULL, NULL, NULL);
    EVP_PKEY_CTX *ctx = EVP_PKEY_CTX_new(key, NULL);
    require(ctx && EVP_PKEY_sign_init(ctx) == 1, "loading the key");
    for (long i = 0; i < count; i++) {
        unsigned char digest[32] = {(unsigned char)i}, signature[1024];
        size_t length = sizeof signature;
        require(EVP_PKEY_sign(ctx, signature, &length, digest, sizeof digest) == 1, "signing");
        for (size_t at = 0; at < length; at++)
            printf("%02x", signature[at]);
        putchar('\n');
    }
    EVP_PKEY_CTX_free(ctx);
    EVP_PKEY_free(key);
    BIO_free(file);
}

/* a = 2^(bits - 1) and m = 2^bits - 1, so the inverse is 2. */
static void make_operands(BIGNUM **a, BIGNUM **m, int bits)
{
    *a = BN_new();
    *m = BN_new();
    require(BN_set_bit(*a, bits - 1) && BN_set_bit(*m, bits) && BN_sub_word(*m, 1), "operands");
}

static void *invert_at_every_size(void *unused)
{
    for (int bits = 64; bits <= 16384; bits *= 2) {
        BIGNUM *a, *m;
        make_operands(&a, &m, bits);
        BIGNUM *r = BN_mod_inverse(NULL, a, m, NULL);
        require(r && BN_is_word(r, 2), "the inverse");
        BN_free(r);
        BN_free(a);
        BN_free(m);
    }
    return unused;
}

static void threads(void)
{
    pthread_t ids[THREADS];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    require(pthread_attr_setstacksize(&attributes, SMALL_STACK) == 0, "a small stack");
    for (int i = 0; i < THREADS; i++)
        require(pthread_create(&ids[i], &attributes, invert_at_every_size, NULL) == 0, "a thread");
    for (int i = 0; i < THREADS; i++)
        pthread_join(ids[i], NULL);
}

static long allocations_left = -1, live_blocks;

static void *limited_malloc(size_t size, const char *file, int line)
{
    (void)file, (void)line;
    if (allocations_left-- == 0)
        return NULL;
    live_blocks++;
    return malloc(size);
}

static void counted_free(void *block, const char *file, int line)
{
    (void)file, (void)line;
    live_blocks -= block != NULL;
    free(block);
}

/* Fails each allocation in turn: no leak, no wrong answer, and never "no inverse". */
static void starved(void)
{
    require(CRYPTO_set_mem_functions(limited_malloc, NULL, counted_free), "replacing malloc");
    BIGNUM *a, *m;
    make_operands(&a, &m, 512);
    ERR_clear_error(); /* sets up the error queue, which stays allocated */

    for (int pass = 0; pass < 2; pass++) { /* the shim's first call also runs its known answers */
        int done = 0;
        for (long allowed = 0; !done; allowed++) {
            long before = live_blocks;
            allocations_left = allowed;
            BIGNUM *r = BN_mod_inverse(NULL, a, m, NULL);
            done = allocations_left >= 0;
            allocations_left = -1;
            require(r ? BN_is_word(r, 2) : !done && ERR_peek_error(), "a result or an error");
            require(ERR_GET_REASON(ERR_peek_last_error()) != BN_R_NO_INVERSE, "the right error");
            BN_free(r);
            ERR_clear_error();
            /* The error queue's own buffers have settled by the second pass. */
            require(pass == 0 || live_blocks == before, "no leak");
        }
    }
    BN_free(a);
    BN_free(m);
}

int main(int argc, char **argv)
{
    if (argc == 4 && strcmp(argv[1], "sign") == 0)
        sign(argv[2], strtol(argv[3], NULL, 10));
    else if (argc == 2 && strcmp(argv[1], "threads") == 0)
        threads();
    else if (argc == 2 && strcmp(argv[1], "starved") == 0)
        starved();
    else
        require(0, "usage: inverse_use sign KEY COUNT | threads | starved");
    return EXIT_SUCCESS;
}
