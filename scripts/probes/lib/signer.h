/* Keys from a study's directory (see measure/key_files.py), and signing through EVP. */
#ifndef PROBES_SIGNER_H
#define PROBES_SIGNER_H

#include <limits.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include "worker.h"

enum { BLINDING_CYCLE = 32, MAX_RSA_BYTES = 2048 };

static const unsigned char signed_digest[32] = "stands for a SHA-256 digest";

/* A case is "KEY WORDS": reads DIRECTORY/KEY.pem, which nothing has used yet. */
static inline EVP_PKEY *key_of_case(const char *directory, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%.*s.pem", directory, (int)strcspn(name, " "), name);
    FILE *file = fopen(path, "r");
    if (!file)
        worker_fail("the case's key file is missing");
    EVP_PKEY *key = PEM_read_PrivateKey(file, NULL, NULL, NULL);
    fclose(file);
    if (!key || EVP_PKEY_get_size(key) > MAX_RSA_BYTES)
        worker_fail("the case's key file holds no usable key");
    return key;
}

struct signer {
    EVP_PKEY_CTX *context;
    unsigned char signature[MAX_RSA_BYTES];
    size_t length;
};

static inline void signer_open(struct signer *signer, EVP_PKEY *key)
{
    signer->context = EVP_PKEY_CTX_new(key, NULL);
    if (!signer->context || EVP_PKEY_sign_init(signer->context) <= 0)
        worker_fail("cannot set up signing");
}

static inline void signer_sign(struct signer *signer)
{
    signer->length = sizeof signer->signature;
    if (EVP_PKEY_sign(signer->context, signer->signature, &signer->length, signed_digest,
                      sizeof signed_digest) <= 0)
        worker_fail("signing failed");
}

/* Verifies the last signature. */
static inline void signer_close(struct signer *signer)
{
    if (EVP_PKEY_verify_init(signer->context) <= 0 ||
        EVP_PKEY_verify(signer->context, signer->signature, signer->length, signed_digest,
                        sizeof signed_digest) != 1)
        worker_fail("libcrypto gave a wrong signature");
    EVP_PKEY_CTX_free(signer->context);
}

#endif
