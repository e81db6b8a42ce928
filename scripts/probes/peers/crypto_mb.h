/* Intel's crypto_mb as an optional peer, loaded at run time: eight raw RSA operations at once. */
#ifndef PROBES_PEERS_CRYPTO_MB_H
#define PROBES_PEERS_CRYPTO_MB_H

#include <unistd.h>

#include "../lib/keys.h"
#include "peer.h"

enum { MB_LANES = 8, MB_MAX_BITS = 4096 };

/* For their types only: calls go through PEER(). */
const void *mbx_RSA_pub65537_Method(int bits);
const void *mbx_RSA_private_crt_Method(int bits);
int mbx_RSA_Method_BufSize(const void *method);
uint32_t mbx_rsa_public_mb8(const uint8_t *const in[], uint8_t *const out[],
                            const uint64_t *const n[], int bits, const void *method,
                            uint8_t *scratch);
uint32_t mbx_rsa_private_crt_mb8(const uint8_t *const in[], uint8_t *const out[],
                                 const uint64_t *const p[], const uint64_t *const q[],
                                 const uint64_t *const dp[], const uint64_t *const dq[],
                                 const uint64_t *const qinv[], int bits, const void *method,
                                 uint8_t *scratch);

/* Every lane has the same key, and does the work as if it had another. */
struct mb_key {
    int bits;
    uint64_t limbs[KEY_PARTS][MB_MAX_BITS / 64];
    const uint64_t *lanes[KEY_PARTS][MB_LANES];
    const void *public_method, *private_method;
    uint8_t *scratch;
};

/* Intel's build needs its compiler's libraries and has no run path, so those come first. */
static inline void mb_load(const char *directory)
{
    static const char *const runtime[] = {"libintlc.so.5", "libimf.so", "libirng.so", "libsvml.so"};
    for (size_t i = 0; i < sizeof runtime / sizeof *runtime; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", directory, runtime[i]);
        if (access(path, F_OK) == 0 && !dlopen(path, RTLD_NOW | RTLD_LOCAL))
            worker_fail(dlerror());
    }
    peer_load(directory, "crypto-mb");
}

static inline bool mb_has_size(long bits)
{
    return bits % 1024 == 0 && bits <= MB_MAX_BITS;
}

static inline void mb_key_import(struct mb_key *key, BIGNUM *const parts[KEY_PARTS])
{
    key->bits = BN_num_bits(parts[KEY_N]);
    for (int i = 0; i < KEY_PARTS; i++) {
        MUST(BN_bn2lebinpad(parts[i], (unsigned char *)key->limbs[i], MB_MAX_BITS / 8) > 0);
        for (int lane = 0; lane < MB_LANES; lane++)
            key->lanes[i][lane] = key->limbs[i];
    }
    MUST(key->public_method = PEER(mbx_RSA_pub65537_Method)(key->bits));
    MUST(key->private_method = PEER(mbx_RSA_private_crt_Method)(key->bits));
    int size = PEER(mbx_RSA_Method_BufSize)(key->public_method) +
               PEER(mbx_RSA_Method_BufSize)(key->private_method);
    MUST(key->scratch = malloc((size_t)size));
}

/* Raises `in` to the private or the public exponent, in every lane. */
static inline void mb_power(const struct mb_key *key, bool private, const uint8_t *in,
                            uint8_t out[MB_LANES][KEY_MAX_BYTES])
{
    const uint8_t *from[MB_LANES];
    uint8_t *to[MB_LANES];
    for (int lane = 0; lane < MB_LANES; lane++) {
        from[lane] = in;
        to[lane] = out[lane];
    }
    const uint64_t *const(*x)[MB_LANES] = key->lanes;
    if (private)
        MUST(PEER(mbx_rsa_private_crt_mb8)(from, to, x[KEY_P], x[KEY_Q], x[KEY_DP], x[KEY_DQ],
                                           x[KEY_QINV], key->bits, key->private_method,
                                           key->scratch) == 0);
    else
        MUST(PEER(mbx_rsa_public_mb8)(from, to, x[KEY_N], key->bits, key->public_method,
                                      key->scratch) == 0);
}

#endif
