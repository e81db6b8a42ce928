/* Signing through EVP. */
#ifndef PROBES_SIGNER_H
#define PROBES_SIGNER_H

#include <openssl/evp.h>
#include <openssl/rsa.h>

#include "keys.h"

static const unsigned char signed_digest[32] = "stands for a SHA-256 digest";

struct signer {
    EVP_PKEY_CTX *context;
    unsigned char signature[KEY_MAX_BYTES];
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
