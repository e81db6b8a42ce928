/* Intel IPP Cryptography's RSA as an optional peer: declared here and loaded at run time, so a
 * probe builds without its headers. Its contexts are opaque blocks that the caller allocates.
 */
#ifndef PROBES_PEERS_IPP_H
#define PROBES_PEERS_IPP_H

#include "../lib/keys.h"
#include "peer.h"

enum { IPP_INSUFFICIENT_ENTROPY = 25 };
#define IPP_CPU_IFMA (UINT64_C(1) << 32)

typedef int ipp_random(uint32_t *words, int bits, void *context);

/* For their types only: calls go through PEER(). */
int ippcpInit(void);
uint64_t ippcpGetEnabledCpuFeatures(void);
int ippcpSetCpuFeatures(uint64_t features);
const void *ippsHashMethod_SHA1(void);
const void *ippsHashMethod_SHA256(void);
int ippsBigNumGetSize(int words, int *size);
int ippsBigNumInit(int words, void *x);
int ippsSetOctString_BN(const uint8_t *bytes, int length, void *x);
int ippsGetOctString_BN(uint8_t *bytes, int length, const void *x);
int ippsRSA_GetSizePublicKey(int n_bits, int e_bits, int *size);
int ippsRSA_InitPublicKey(int n_bits, int e_bits, void *key, int size);
int ippsRSA_SetPublicKey(const void *n, const void *e, void *key);
int ippsRSA_GetSizePrivateKeyType2(int p_bits, int q_bits, int *size);
int ippsRSA_InitPrivateKeyType2(int p_bits, int q_bits, void *key, int size);
int ippsRSA_SetPrivateKeyType2(const void *p, const void *q, const void *dp, const void *dq,
                               const void *qinv, void *key);
int ippsRSA_GetPrivateKeyType2(void *p, void *q, void *dp, void *dq, void *qinv, const void *key);
int ippsRSA_GetBufferSizePublicKey(int *size, const void *key);
int ippsRSA_GetBufferSizePrivateKey(int *size, const void *key);
int ippsRSA_GenerateKeys(const void *wanted_e, void *n, void *e, void *d, void *key,
                         uint8_t *scratch, int trials, void *unused, ipp_random *random,
                         void *context);
int ippsRSASign_PKCS1v15_rmf(const uint8_t *message, int length, uint8_t *signature,
                             const void *key, const void *public_key, const void *hash,
                             uint8_t *scratch);
int ippsRSADecrypt_OAEP_rmf(const uint8_t *in, const uint8_t *label, int label_length, uint8_t *out,
                            int *length, const void *key, const void *hash, uint8_t *scratch);
int ippsRSAVerify_PKCS1v15_rmf(const uint8_t *message, int length, const uint8_t *signature,
                               int *valid, const void *key, const void *hash, uint8_t *scratch);
int ippsRSAEncrypt_PKCSv15(const uint8_t *in, int length, const uint8_t *padding, uint8_t *out,
                           const void *key, uint8_t *scratch);

struct ipp_key {
    void *parts[KEY_PARTS];
    void *private_key, *public_key;
    uint8_t *scratch;
};

/* From the dispatcher, a positive status is a warning, such as "not an Intel CPU". */
static inline void ipp_load(const char *directory, bool mask_ifma)
{
    peer_load(directory, "ipp");
    MUST(PEER(ippcpInit)() >= 0);
    if (mask_ifma) {
        MUST(PEER(ippcpSetCpuFeatures)(PEER(ippcpGetEnabledCpuFeatures)() & ~IPP_CPU_IFMA) >= 0);
        MUST(!(PEER(ippcpGetEnabledCpuFeatures)() & IPP_CPU_IFMA));
    }
}

static inline void *ipp_allocate(int size)
{
    void *block = calloc(1, (size_t)size);
    MUST(block);
    return block;
}

/* Room for a key of `bits` bits, an even number, whose public exponent has at most 32. */
static inline void ipp_key_init(struct ipp_key *key, int bits)
{
    int size, words = (bits + 31) / 32;
    MUST(PEER(ippsBigNumGetSize)(words, &size) == 0);
    for (int i = 0; i < KEY_PARTS; i++) {
        key->parts[i] = ipp_allocate(size);
        MUST(PEER(ippsBigNumInit)(words, key->parts[i]) == 0);
    }
    MUST(PEER(ippsRSA_GetSizePublicKey)(bits, 32, &size) == 0);
    key->public_key = ipp_allocate(size);
    MUST(PEER(ippsRSA_InitPublicKey)(bits, 32, key->public_key, size) == 0);
    MUST(PEER(ippsRSA_GetSizePrivateKeyType2)(bits / 2, bits / 2, &size) == 0);
    key->private_key = ipp_allocate(size);
    MUST(PEER(ippsRSA_InitPrivateKeyType2)(bits / 2, bits / 2, key->private_key, size) == 0);
    MUST(PEER(ippsRSA_GetBufferSizePrivateKey)(&size, key->private_key) == 0);
    key->scratch = ipp_allocate(size);
}

static inline void ipp_key_free(struct ipp_key *key)
{
    for (int i = 0; i < KEY_PARTS; i++)
        free(key->parts[i]);
    free(key->private_key);
    free(key->public_key);
    free(key->scratch);
}

static inline void ipp_set(void *x, const BIGNUM *value)
{
    uint8_t bytes[KEY_MAX_BYTES];
    MUST(PEER(ippsSetOctString_BN)(bytes, BN_bn2bin(value, bytes), x) == 0);
}

static inline void ipp_key_import(struct ipp_key *key, BIGNUM *const parts[KEY_PARTS])
{
    ipp_key_init(key, BN_num_bits(parts[KEY_N]));
    void **x = key->parts;
    for (int i = 0; i < KEY_PARTS; i++)
        ipp_set(x[i], parts[i]);
    MUST(PEER(ippsRSA_SetPublicKey)(x[KEY_N], x[KEY_E], key->public_key) == 0);
    MUST(PEER(ippsRSA_SetPrivateKeyType2)(x[KEY_P], x[KEY_Q], x[KEY_DP], x[KEY_DQ], x[KEY_QINV],
                                          key->private_key) == 0);
    /* A signature is checked with the public key, in the same scratch. */
    int private_size, public_size;
    MUST(PEER(ippsRSA_GetBufferSizePrivateKey)(&private_size, key->private_key) == 0);
    MUST(PEER(ippsRSA_GetBufferSizePublicKey)(&public_size, key->public_key) == 0);
    free(key->scratch);
    key->scratch = ipp_allocate(private_size + public_size);
}

static inline void ipp_key_export(const struct ipp_key *key, int bits, BIGNUM *parts[KEY_PARTS])
{
    void *const *x = key->parts;
    MUST(PEER(ippsRSA_GetPrivateKeyType2)(x[KEY_P], x[KEY_Q], x[KEY_DP], x[KEY_DQ], x[KEY_QINV],
                                          key->private_key) == 0);
    for (int i = 0; i < KEY_PARTS; i++) {
        uint8_t bytes[KEY_MAX_BYTES];
        MUST(PEER(ippsGetOctString_BN)(bytes, bits / 8, x[i]) == 0);
        MUST(parts[i] = BN_bin2bn(bytes, bits / 8, NULL));
    }
}

#endif
