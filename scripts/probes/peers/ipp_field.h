/* Intel IPP Cryptography's DH and DSA, on OpenSSL's keys and with its encoding of signatures. */
#ifndef PROBES_PEERS_IPP_FIELD_H
#define PROBES_PEERS_IPP_FIELD_H

#include <openssl/dsa.h>
#include <openssl/rand.h>

#include "ipp.h"

enum { IPP_SIGNATURE_VALID = 0, IPP_DSA_ORDER_BYTES = 20 };

/* For their types only: calls go through PEER(). */
int ippsDLPGetSize(int p_bits, int q_bits, int *size);
int ippsDLPInit(int p_bits, int q_bits, void *group);
int ippsDLPSet(const void *p, const void *q, const void *g, void *group);
int ippsDLPGenKeyPair(void *private_key, void *public_key, void *group, ipp_random *random,
                      void *context);
int ippsDLPSetKeyPair(const void *private_key, const void *public_key, void *group);
int ippsDLPSignDSA(const void *digest, const void *private_key, void *r, void *s, void *group);
int ippsDLPVerifyDSA(const void *digest, const void *r, const void *s, int *verdict, void *group);
int ippsDLPSharedSecretDH(const void *private_key, const void *public_key, void *secret,
                          void *group);

struct ipp_field {
    void *group, *private_key, *public_key;
    void *x, *y, *r, *s; /* room for one operation's numbers */
};

static inline void *ipp_field_number(const EVP_PKEY *key, const char *name)
{
    int size, words = (EVP_PKEY_get_bits(key) + 31) / 32;
    MUST(PEER(ippsBigNumGetSize)(words, &size) == 0);
    void *x = ipp_allocate(size);
    MUST(PEER(ippsBigNumInit)(words, x) == 0);
    if (name) {
        BIGNUM *value = key_number(key, name);
        ipp_set(x, value);
        BN_free(value);
    }
    return x;
}

static inline void ipp_field_free(struct ipp_field *f)
{
    void *blocks[] = {f->group, f->private_key, f->public_key, f->x, f->y, f->r, f->s};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        free(blocks[i]);
}

/* IPP's exponents are as long as the order. DH uses that for nothing else, so a bound on the
 * private key takes its place there, and IPP does no more work than OpenSSL. */
static inline BIGNUM *ipp_field_order(const EVP_PKEY *key)
{
    if (EVP_PKEY_is_a(key, "DSA"))
        return key_number(key, OSSL_PKEY_PARAM_FFC_Q);
    BIGNUM *bound = key_number(key, OSSL_PKEY_PARAM_PRIV_KEY);
    MUST(BN_set_bit(bound, BN_num_bits(bound)) && BN_set_bit(bound, 0));
    return bound;
}

/* The private half of `own`, and the public half of `other`. */
static inline void ipp_field_import(struct ipp_field *f, const EVP_PKEY *own, const EVP_PKEY *other)
{
    BIGNUM *q = ipp_field_order(own);
    int size, p_bits = EVP_PKEY_get_bits(own), q_bits = BN_num_bits(q);
    ipp_field_free(f);
    MUST(PEER(ippsDLPGetSize)(p_bits, q_bits, &size) == 0);
    *f = (struct ipp_field){
        .group = ipp_allocate(size),
        .private_key = ipp_field_number(own, OSSL_PKEY_PARAM_PRIV_KEY),
        .public_key = ipp_field_number(other, OSSL_PKEY_PARAM_PUB_KEY),
        .x = ipp_field_number(own, OSSL_PKEY_PARAM_FFC_P),
        .y = ipp_field_number(own, NULL),
        .r = ipp_field_number(own, OSSL_PKEY_PARAM_FFC_G),
        .s = ipp_field_number(own, NULL),
    };
    ipp_set(f->y, q);
    BN_free(q);
    MUST(PEER(ippsDLPInit)(p_bits, q_bits, f->group) == 0);
    MUST(PEER(ippsDLPSet)(f->x, f->y, f->r, f->group) == 0);
}

static inline void ipp_dh(const struct ipp_field *f, unsigned char *secret, size_t length)
{
    MUST(PEER(ippsDLPSharedSecretDH)(f->private_key, f->public_key, f->x, f->group) == 0);
    MUST(PEER(ippsGetOctString_BN)(secret, (int)length, f->x) == 0);
}

static inline int ipp_nonce_words(uint32_t *words, int bits, void *context)
{
    (void)context;
    return RAND_priv_bytes((unsigned char *)words, (bits + 31) / 32 * 4) != 1;
}

static inline BIGNUM *ipp_signature_half(const void *x)
{
    uint8_t bytes[IPP_DSA_ORDER_BYTES];
    MUST(PEER(ippsGetOctString_BN)(bytes, sizeof bytes, x) == 0);
    return BN_bin2bn(bytes, sizeof bytes, NULL);
}

/* Returns the signature's length. IPP takes the nonce and its power as a key pair. */
static inline size_t ipp_dsa_sign(const struct ipp_field *f, const unsigned char *digest,
                                  unsigned char *der)
{
    MUST(PEER(ippsDLPGenKeyPair)(f->x, f->y, f->group, ipp_nonce_words, NULL) == 0);
    MUST(PEER(ippsDLPSetKeyPair)(f->x, f->y, f->group) == 0);
    MUST(PEER(ippsSetOctString_BN)(digest, IPP_DSA_ORDER_BYTES, f->x) == 0);
    MUST(PEER(ippsDLPSignDSA)(f->x, f->private_key, f->r, f->s, f->group) == 0);
    DSA_SIG *signature = DSA_SIG_new();
    MUST(signature && DSA_SIG_set0(signature, ipp_signature_half(f->r), ipp_signature_half(f->s)));
    int length = i2d_DSA_SIG(signature, &der);
    DSA_SIG_free(signature);
    MUST(length > 0);
    return (size_t)length;
}

static inline bool ipp_dsa_verifies(const struct ipp_field *f, const unsigned char *digest,
                                    const unsigned char *der, size_t length)
{
    DSA_SIG *signature = d2i_DSA_SIG(NULL, &der, (long)length);
    const BIGNUM *r, *s;
    MUST(signature);
    DSA_SIG_get0(signature, &r, &s);
    ipp_set(f->r, r);
    ipp_set(f->s, s);
    DSA_SIG_free(signature);
    int verdict = !IPP_SIGNATURE_VALID;
    MUST(PEER(ippsDLPSetKeyPair)(NULL, f->public_key, f->group) == 0);
    MUST(PEER(ippsSetOctString_BN)(digest, IPP_DSA_ORDER_BYTES, f->x) == 0);
    MUST(PEER(ippsDLPVerifyDSA)(f->x, f->r, f->s, &verdict, f->group) == 0);
    return verdict == IPP_SIGNATURE_VALID;
}

#endif
