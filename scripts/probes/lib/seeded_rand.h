/* A predictable stand-in for libcrypto's random generator, in this process only.
 * Keys made with it are worthless, and no probe writes one out.
 */
#ifndef PROBES_SEEDED_RAND_H
#define PROBES_SEEDED_RAND_H

#include <openssl/rand.h>

#include "operands.h"

static struct {
    uint64_t state;
    long draws;
} seeded_rand;

static inline int seeded_rand_bytes(unsigned char *bytes, int length)
{
    seeded_rand.draws++;
    for (int i = 0; i < length; i++)
        bytes[i] = (unsigned char)(worker_random(&seeded_rand.state) >> 24);
    return 1;
}

static inline void seeded_rand_start(uint64_t seed)
{
    static const RAND_METHOD method = {.bytes = seeded_rand_bytes};
    seeded_rand.state = seed;
    seeded_rand.draws = 0;
    MUST(RAND_set_rand_method(&method));
}

/* Gives libcrypto its own generator back. Returns how often ours was asked. */
static inline long seeded_rand_stop(void)
{
    MUST(RAND_set_rand_method(RAND_OpenSSL()));
    return seeded_rand.draws;
}

#endif
