#include "libcrypto/bignum.h"

#include <string.h>

enum { DEBUG_FIXED_TOP = 0x10000 };

/* Room to spare, so that a library with a larger struct reads zeros and not our stack. */
union padded {
    BIGNUM n;
    unsigned char bytes[8 * sizeof(BIGNUM)];
};

static int equal(const union padded *x, const union padded *y)
{
    return memcmp(x->bytes, y->bytes, sizeof x->bytes) == 0;
}

/*
 * The steps that follow no pointer come first, and each later one relies only on fields that
 * are confirmed by then. So a different layout fails a comparison before it can fault.
 */
int bignum_layout_matches(const struct object *library)
{
    void (*set_flags)(BIGNUM *, int) = object_function(library, "BN_set_flags");
    int (*is_zero)(const BIGNUM *) = object_function(library, "BN_is_zero");
    void (*set_negative)(BIGNUM *, int) = object_function(library, "BN_set_negative");
    int (*set_word)(BIGNUM *, uint64_t) = object_function(library, "BN_set_word");
    int (*num_bits)(const BIGNUM *) = object_function(library, "BN_num_bits");
    void (*zero)(BIGNUM *) = object_function(library, "BN_zero_ex");
    if (!zero || !set_flags || !is_zero || !set_negative || !set_word || !num_bits)
        return 0;

    union padded x = {.bytes = {0}}, expected = x;
    set_flags(&x.n, BN_FLG_STATIC_DATA);
    expected.n.flags = BN_FLG_STATIC_DATA;
    if (!equal(&x, &expected) || !is_zero(&x.n))
        return 0;

    /* A build with BN_DEBUG asserts on a flag that our results lack. It alone clears it here. */
    x.n.flags = expected.n.flags |= DEBUG_FIXED_TOP;
    zero(&x.n);
    if (!equal(&x, &expected))
        return 0;

    x.n.top = expected.n.top = 2;
    set_negative(&x.n, 1);
    expected.n.neg = 1;
    if (is_zero(&x.n) || !equal(&x, &expected))
        return 0;

    uint64_t limbs[2] = {0, 5};
    x.n.d = expected.n.d = limbs;
    x.n.dmax = expected.n.dmax = 2;
    if (num_bits(&x.n) != 67)
        return 0;

    /* Static data can't grow, so this succeeds only if the library saw our dmax. */
    const uint64_t word = 0x8000000000000001;
    expected.n.top = 1;
    expected.n.neg = 0;
    return set_word(&x.n, word) && limbs[0] == word && equal(&x, &expected);
}
