/* The GCD: one division, the shared powers of two set aside, then divsteps. */
#include "inverse.h"

#include <string.h>

#include "../limbs.h"
#include "../limbs_divide.h"
#include "../mxcsr.h"
#include "../wipe.h"
#include "divsteps.h"

/* The number of trailing zero bits that x[n] and y[n] share. */
static uint64_t shared_twos(const uint64_t *x, const uint64_t *y, size_t n)
{
    uint64_t lowest_limb = 0;
    uint64_t zero_limbs = 0;
    for (size_t i = 0; i < n; i++) {
        lowest_limb |= (x[i] | y[i]) & limb_zero_mask(lowest_limb);
        zero_limbs -= limb_zero_mask(lowest_limb);
    }
    return 64 * zero_limbs + limb_top_bit(lowest_limb & (0 - lowest_limb));
}

/* Shifts by a secret count < 64n take one masked pass for each bit of the count. */
static void shift_right_secret(uint64_t *x, size_t n, uint64_t count)
{
    limbs_shift_right(x, x, count % 64, n);
    for (size_t bit = 6, by = 1; by < n; bit++, by *= 2) {
        uint64_t take = limb_mask(count >> bit & 1);
        for (size_t i = 0; i < n; i++)
            x[i] = limb_select(take, i + by < n ? x[i + by] : 0, x[i]);
    }
}

static void shift_left_secret(uint64_t *x, size_t n, uint64_t count)
{
    limbs_shift_left(x, x, count % 64, n);
    for (size_t bit = 6, by = 1; by < n; bit++, by *= 2) {
        uint64_t take = limb_mask(count >> bit & 1);
        for (size_t i = n; i-- > 0;)
            x[i] = limb_select(take, i >= by ? x[i - by] : 0, x[i]);
    }
}

/* r[n] = gcd(a[na], b[n]), for na >= n. */
static __attribute__((noinline)) void gcd_ordered(const struct inverse_kernel *kernel, uint64_t *r,
                                                  const uint64_t *a, size_t na, const uint64_t *b,
                                                  size_t n, uint64_t *scratch)
{
    uint64_t *g = scratch;
    uint64_t *f = g + na + 1;
    uint64_t *gcd = f + n + 1;
    uint64_t *rest = gcd + n + 1;

    limbs_divide(g, a, na, b, n, rest);
    memcpy(f, b, n * sizeof *f);
    uint64_t twos = shared_twos(f, g, n);
    shift_right_secret(f, n, twos);
    shift_right_secret(g, n, twos);

    /* Divsteps need an odd f >= g. If f is even then g is odd, and f + g will do. */
    f[n] = limbs_add_masked(f, f, g, limb_mask(~f[0] & 1), n);
    divsteps_for(kernel, n)->run(gcd, NULL, f, g, n, rest);
    shift_left_secret(gcd, n, twos);
    memcpy(r, gcd, n * sizeof *r);
}

void inverse_gcd(const struct inverse_kernel *kernel, uint64_t *r, const uint64_t *a, size_t na,
                 const uint64_t *b, size_t nb, uint64_t *scratch)
{
    const size_t bytes = inverse_scratch_limbs(kernel, na, nb) * sizeof *scratch;
    const uint32_t mxcsr = mxcsr_steady();
    if (na >= nb)
        gcd_ordered(kernel, r, a, na, b, nb, scratch);
    else
        gcd_ordered(kernel, r, b, nb, a, na, scratch);
    mxcsr_restore(mxcsr);
    wipe_after_call(scratch, bytes, DIVSTEPS_STACK_BYTES);
}
