/*
 * The cases "wrapper NAME BITS": the BN_add and BN_sub that the process has, which are
 * stock's or a preloaded shim's, on numbers whose lengths depend on the secret.
 */
#ifndef PROBES_LEAKAGE_WRAPPERS_H
#define PROBES_LEAKAGE_WRAPPERS_H

#include <openssl/bn.h>

#include "libcrypto/bignum.h"
#include "secrets.h"

enum { WRAPPER_LIMBS = 9, WRAPPER_ROOM = WRAPPER_LIMBS + 2 };

static struct {
    int limbs, flags;
    uint64_t order[WRAPPER_ROOM], results[2][WRAPPER_ROOM];
} wrapper;

/* With the room that libcrypto gives a nonce. Only the highest limb may be zero. */
static BIGNUM wrapper_number(const uint64_t *limbs, int flags)
{
    const int n = wrapper.limbs;
    const int top = n - 1 + (int)((limbs[n - 1] | -limbs[n - 1]) >> 63);
    return (BIGNUM){(uint64_t *)limbs, top, n + 2, 0, flags | BN_FLG_STATIC_DATA};
}

/* k + n + n, as ECDSA's ladder and DSA pad a nonce. The order has no flag. */
static void wrapper_pad(size_t slot)
{
    const BIGNUM k = wrapper_number(batch[slot].a, wrapper.flags);
    const BIGNUM n = wrapper_number(wrapper.order, 0);
    BIGNUM once = {wrapper.results[0], 0, wrapper.limbs + 2, 0, k.flags}, twice = once;
    twice.d = wrapper.results[1];
    if (!BN_add(&once, &k, &n) || !BN_add(&twice, &once, &n))
        worker_fail("BN_add failed");
}

static void wrapper_subtract(size_t slot)
{
    const BIGNUM k = wrapper_number(batch[slot].a, wrapper.flags);
    const BIGNUM n = wrapper_number(wrapper.order, 0);
    BIGNUM difference = {wrapper.results[0], 0, wrapper.limbs + 2, 0, k.flags};
    if (!BN_sub(&difference, &k, &n))
        worker_fail("BN_sub failed");
}

/*
 * Sets the fixed secret and the call. Two random secrets in three carry when the order is
 * added, as on the Brainpool curves, and one in three is larger than it.
 */
static void wrapper_choose(const char *name)
{
    const size_t limbs = secrets.limbs;
    uint64_t *fixed = secrets.fixed.a;
    if (limbs < 2 || limbs > WRAPPER_LIMBS)
        worker_fail("a wrapper's size is 128 to 576 bits");
    wrapper.limbs = (int)limbs;
    wrapper.flags = strcmp(name, "unflagged") == 0 ? 0 : BN_FLG_CONSTTIME;
    memset(wrapper.order, 0xaa, sizeof wrapper.order);
    memset(fixed, 0x11, limbs * sizeof *fixed); /* never carries */
    subject.call = wrapper_pad;
    if (strcmp(name, "short") == 0) {
        fixed[limbs - 1] = 0;
    } else if (strcmp(name, "difference") == 0) {
        memcpy(fixed + 1, wrapper.order + 1, (limbs - 1) * sizeof *fixed); /* leaves one limb */
        subject.call = wrapper_subtract;
    } else if (strcmp(name, "nonce") != 0 && wrapper.flags) {
        worker_fail("unknown subject");
    }
}

#endif
