/* Times RSA private operations on one reused key, one at a time, and checks every output.
 *
 * Usage: modexp SEED DIRECTORY [ipp | ipp-masked | boringssl].
 * Cases: "sign BITS" (PKCS #1 v1.5, SHA-256) and "decrypt BITS" (OAEP, SHA-1).
 */
#define OPENSSL_SUPPRESS_DEPRECATED

#include <openssl/sha.h>

#include "boringssl_peer.h"
#include "ipp_peer.h"

enum {
    MESSAGE_BYTES = 32,
    MAX_BITS = 4096,
    BLINDING_CYCLE = 32,
    /* Covers a key's first use, and the race by which SHIM_MODEXP=auto chooses. */
    SETTLING_OPERATIONS = 16,
};

/* Made at a size's first turn, and kept. */
static struct key {
    EVP_PKEY *openssl;
    EVP_PKEY_CTX *signing, *decrypting;
    RSA *boringssl;
    struct ipp_key ipp;
    int length;
    unsigned char signature[KEY_MAX_BYTES], ciphertext[KEY_MAX_BYTES];
} keys[MAX_BITS / 1024 + 1], *key;

static const char *directory;
static unsigned char message[MESSAGE_BYTES], digest[SHA256_DIGEST_LENGTH];
static bool signing;

/* One operation on `key`. Returns the length of the output. */
typedef int operation(unsigned char out[KEY_MAX_BYTES]);
static operation *operate;

static int operate_openssl(unsigned char out[KEY_MAX_BYTES])
{
    size_t length = KEY_MAX_BYTES;
    if (signing)
        MUST(EVP_PKEY_sign(key->signing, out, &length, digest, sizeof digest) > 0);
    else
        MUST(EVP_PKEY_decrypt(key->decrypting, out, &length, key->ciphertext, key->length) > 0);
    return (int)length;
}

static int operate_boringssl(unsigned char out[KEY_MAX_BYTES])
{
    if (!signing)
        return PEER(RSA_private_decrypt)(key->length, key->ciphertext, out, key->boringssl,
                                         RSA_PKCS1_OAEP_PADDING);
    unsigned length;
    MUST(PEER(RSA_sign)(NID_sha256, digest, sizeof digest, out, &length, key->boringssl));
    return (int)length;
}

static int operate_ipp(unsigned char out[KEY_MAX_BYTES])
{
    const struct ipp_key *ipp = &key->ipp;
    int length = key->length;
    if (signing)
        MUST(PEER(ippsRSASign_PKCS1v15_rmf)(message, sizeof message, out, ipp->private_key,
                                            ipp->public_key, PEER(ippsHashMethod_SHA256)(),
                                            ipp->scratch) == 0);
    else
        MUST(PEER(ippsRSADecrypt_OAEP_rmf)(key->ciphertext, NULL, 0, out, &length, ipp->private_key,
                                           PEER(ippsHashMethod_SHA1)(), ipp->scratch) == 0);
    return length;
}

static void run(long count)
{
    const unsigned char *expected = signing ? key->signature : message;
    const int length = signing ? key->length : MESSAGE_BYTES;
    for (long i = 0; i < count; i++) {
        unsigned char out[KEY_MAX_BYTES];
        out[0] = (unsigned char)~expected[0]; /* or the last output could pass for this one */
        if (operate(out) != length || memcmp(out, expected, (size_t)length) != 0)
            worker_fail("wrong result from a private-key operation");
    }
}

/* Any 32 operations in a row hold one refresh of the blinding, so the warm-up can be shorter. */
static void turn(double warm_up_ns, double turn_ns)
{
    double start = worker_now_ns(), spent;
    while (worker_now_ns() - start < warm_up_ns)
        run(1);
    long done = 0;
    start = worker_now_ns();
    do {
        run(BLINDING_CYCLE);
        done += BLINDING_CYCLE;
        spent = worker_now_ns() - start;
    } while (spent < turn_ns);
    printf(" %.1f", spent / (double)done);
}

static EVP_PKEY_CTX *context_for(int (*init)(EVP_PKEY_CTX *), bool for_signature)
{
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(key->openssl, NULL);
    MUST(context && init(context) > 0);
    if (for_signature)
        MUST(EVP_PKEY_CTX_set_signature_md(context, EVP_sha256()) > 0);
    else
        MUST(EVP_PKEY_CTX_set_rsa_padding(context, RSA_PKCS1_OAEP_PADDING) > 0);
    return context;
}

/* The expected outputs rest on OpenSSL's public-key operations, which are not being timed. */
static void choose_expected(void)
{
    EVP_PKEY_CTX *verifying = context_for(EVP_PKEY_verify_init, true);
    EVP_PKEY_CTX *encrypting = context_for(EVP_PKEY_encrypt_init, false);
    size_t length = (size_t)key->length;
    signing = true;
    operate(key->signature);
    if (EVP_PKEY_verify(verifying, key->signature, length, digest, sizeof digest) != 1)
        worker_fail("wrong result: the signature does not verify");
    MUST(EVP_PKEY_encrypt(encrypting, key->ciphertext, &length, message, sizeof message) > 0);
    EVP_PKEY_CTX_free(verifying);
    EVP_PKEY_CTX_free(encrypting);
}

static void load(long bits)
{
    key->openssl = peer_read_key(directory, bits);
    key->length = EVP_PKEY_get_size(key->openssl);
    if (operate == operate_ipp) {
        BIGNUM *parts[KEY_PARTS];
        key_parts(key->openssl, parts);
        ipp_key_import(&key->ipp, parts);
        key_parts_free(parts);
    } else if (operate == operate_boringssl) {
        key->boringssl = boringssl_import(key->openssl);
    } else {
        key->signing = context_for(EVP_PKEY_sign_init, true);
        key->decrypting = context_for(EVP_PKEY_decrypt_init, false);
    }
    choose_expected();
    run(SETTLING_OPERATIONS);
}

static const char *prepare(const char *name, struct workload *work)
{
    bool sign = strncmp(name, "sign ", strlen("sign ")) == 0;
    if (!sign && strncmp(name, "decrypt ", strlen("decrypt ")) != 0)
        worker_fail("unknown case");
    long bits = strtol(name + strcspn(name, " "), NULL, 10);
    if (bits < 1024 || bits > MAX_BITS || bits % 1024)
        worker_fail("size out of range");
    key = &keys[bits / 1024];
    if (!key->openssl)
        load(bits);
    signing = sign;
    work->own_turn = turn;
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        operate = operate_openssl;
    } else if (argc == 4 && strcmp(argv[3], "boringssl") == 0) {
        peer_load(argv[2], "boringssl");
        operate = operate_boringssl;
    } else if (argc == 4 && (strcmp(argv[3], "ipp") == 0 || strcmp(argv[3], "ipp-masked") == 0)) {
        ipp_load(argv[2], strcmp(argv[3], "ipp-masked") == 0);
        operate = operate_ipp;
    } else {
        worker_fail("usage: modexp SEED DIRECTORY [ipp | ipp-masked | boringssl]");
    }
    directory = argv[2];
    uint64_t state = strtoull(argv[1], NULL, 10);
    for (int i = 0; i < MESSAGE_BYTES; i++)
        message[i] = (unsigned char)worker_random(&state);
    MUST(SHA256(message, sizeof message, digest));
    return worker_serve(prepare);
}
