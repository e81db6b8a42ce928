/*
 * Usage: rsa_ops KEY.pem COUNT WORD...
 *
 * Signs (or with `decrypt`, decrypts) COUNT messages in each thread, and prints how many
 * succeeded, a digest of the outputs, and how often libcrypto drew random bytes meanwhile. These
 * paddings need none, so every draw is blinding's: an observation that owes nothing to the shim.
 *
 *   legacy                 RSA_* calls instead of EVP
 *   call-off call-on flag  what the program asks of its legacy key
 *   no-crt no-e            a legacy key without those parts
 *   zero-e wrong-e         one whose public exponent is a placeholder
 *   off-first              RSA_blinding_off before the key has its numbers
 *   threads                8 threads share the key
 *   own-keys               or each has its own copy, for EVP calls
 *   fork                   a child and its parent each do COUNT more
 *   engine pkey-method     a key whose operations never enter libcrypto's RSA code
 */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/engine.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/rsa.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

static char **words;
static long count;
static EVP_PKEY *key;
static RSA *legacy, *public_part;
static atomic_long draws, successes;
static atomic_ulong digest;

static int has(const char *word)
{
    for (char **each = words; *each; each++)
        if (strcmp(*each, word) == 0)
            return 1;
    return 0;
}

static int draw(unsigned char *out, int length)
{
    draws++;
    return getrandom(out, length, 0) == length;
}

static int operate(EVP_PKEY *mine, const unsigned char *in, unsigned char *out, size_t size)
{
    int decrypt = has("decrypt");
    if (has("legacy"))
        return (decrypt ? RSA_private_decrypt((int)size, in, out, legacy, RSA_NO_PADDING)
                        : RSA_private_encrypt(32, in, out, legacy, RSA_PKCS1_PADDING)) > 0;
    EVP_PKEY_CTX *ctx = EVP_PKEY_CTX_new(mine, NULL);
    size_t length = size;
    int ok = decrypt
                 ? EVP_PKEY_decrypt_init(ctx) > 0 &&
                       EVP_PKEY_CTX_set_rsa_padding(ctx, RSA_NO_PADDING) > 0 &&
                       EVP_PKEY_decrypt(ctx, out, &length, in, size) > 0
                 : EVP_PKEY_sign_init(ctx) > 0 && EVP_PKEY_sign(ctx, NULL, &length, in, 32) > 0 &&
                       EVP_PKEY_sign(ctx, out, &length, in, 32) > 0;
    EVP_PKEY_CTX_free(ctx);
    return ok;
}

static void *work(void *mine)
{
    size_t size = RSA_size(public_part);
    for (long i = 0; i < count; i++) {
        unsigned char in[1024] = {0, 1, (unsigned char)i}, out[1024] = {0};
        successes += operate(mine, in, out, size);
        unsigned long hash = 0;
        for (size_t j = 0; j < size; j++)
            hash = hash * 0x100000001b3 + out[j];
        digest += hash;
    }
    return NULL;
}

static int token_sign(int length, const unsigned char *from, unsigned char *to, RSA *rsa,
                      int padding)
{
    (void)rsa, (void)padding;
    memcpy(to, from, length);
    return length;
}

static int token_pkey_sign(EVP_PKEY_CTX *ctx, unsigned char *to, size_t *size,
                           const unsigned char *from, size_t length)
{
    (void)ctx;
    *size = length;
    return !to || token_sign((int)length, from, to, NULL, 0);
}

static RSA *copy_of(const RSA *whole)
{
    ENGINE *engine = NULL;
    if (has("engine")) {
        RSA_METHOD *method = RSA_meth_new("token", 0);
        RSA_meth_set_priv_enc(method, token_sign);
        engine = ENGINE_new();
        ENGINE_set_RSA(engine, method);
    }
    RSA *rsa = RSA_new_method(engine);
    if (has("off-first"))
        RSA_blinding_off(rsa);
    BIGNUM *e = BN_dup(RSA_get0_e(whole));
    if (has("zero-e") || has("wrong-e"))
        BN_set_word(e, has("zero-e") ? 0 : 17);
    RSA_set0_key(rsa, BN_dup(RSA_get0_n(whole)), e, BN_dup(RSA_get0_d(whole)));
    if (!has("no-crt")) {
        RSA_set0_factors(rsa, BN_dup(RSA_get0_p(whole)), BN_dup(RSA_get0_q(whole)));
        RSA_set0_crt_params(rsa, BN_dup(RSA_get0_dmp1(whole)), BN_dup(RSA_get0_dmq1(whole)),
                            BN_dup(RSA_get0_iqmp(whole)));
    }
    /* No call makes a key without e, so find the pointer among the first fields and clear it. */
    for (void **field = (void **)rsa; has("no-e") && RSA_get0_e(rsa); field++)
        if (*field == RSA_get0_e(rsa))
            *field = NULL;
    return rsa;
}

static void load(const char *path)
{
    BIO *file = BIO_new_file(path, "r");
    key = PEM_read_bio_PrivateKey(file, NULL, NULL, NULL);
    BIO_free(file);
    legacy = public_part = key ? EVP_PKEY_get1_RSA(key) : NULL;
    if (!legacy)
        exit(3);
    if (has("no-crt") || has("no-e") || has("zero-e") || has("wrong-e") || has("engine"))
        legacy = copy_of(legacy);
    if (has("pkey-method")) {
        EVP_PKEY_METHOD *method = EVP_PKEY_meth_new(EVP_PKEY_RSA, 0);
        EVP_PKEY_meth_set_sign(method, NULL, token_pkey_sign);
        EVP_PKEY_meth_add0(method);
        key = EVP_PKEY_new();
        EVP_PKEY_set1_RSA(key, legacy);
    }
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 3;
    words = argv + 3;
    count = strtol(argv[2], NULL, 10);
    load(argv[1]);
    static const RAND_METHOD counted = {.bytes = draw};
    RAND_set_rand_method(&counted);

    if (has("call-off"))
        RSA_blinding_off(legacy);
    if (has("flag"))
        RSA_set_flags(legacy, RSA_FLAG_NO_BLINDING);
    if (has("call-on") && !RSA_blinding_on(legacy, NULL))
        return 3;

    pthread_t threads[8];
    int extra = has("threads") ? 7 : 0;
    for (int i = 0; i < extra; i++)
        pthread_create(&threads[i], NULL, work, has("own-keys") ? EVP_PKEY_dup(key) : key);
    work(key);
    for (int i = 0; i < extra; i++)
        pthread_join(threads[i], NULL);
    if (has("fork")) {
        pid_t child = fork();
        work(key);
        if (child == 0)
            return 0;
        waitpid(child, NULL, 0);
    }
    printf("{\"ok\": %ld, \"digest\": \"%lx\", \"draws\": %ld}\n", (long)successes,
           (unsigned long)digest, (long)draws);
    return 0;
}
