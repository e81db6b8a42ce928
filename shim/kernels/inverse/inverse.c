/* The modular inverse: one division, then Bezout's identity at the shorter operand's length. */
#include "inverse.h"

#include <string.h>

#include "../limbs.h"
#include "../limbs_divide.h"
#include "../mxcsr.h"
#include "../wipe.h"
#include "divsteps.h"

/* The GCD needs less than the inverse, which this is for. */
size_t inverse_scratch_limbs(const struct inverse_kernel *kernel, size_t na, size_t nb)
{
    size_t n = na < nb ? na : nb;
    size_t longer = na + nb - n;
    const struct inverse_kernel *divsteps = divsteps_for(kernel, n);
    size_t for_bezout = 3 * (n + 1) + divsteps->scale_limbs(n) + divsteps->scratch_limbs(n);
    return 2 * (longer + 1) + n + for_bezout;
}

/* Montgomery reduction: adds the multiple of f[nf] that clears the low k limbs of t[k + nf]. */
static void clear_low_limbs(uint64_t *t, size_t k, const uint64_t *f, size_t nf, uint64_t f_inverse)
{
    uint64_t overflow = 0;
    for (size_t i = 0; i < k; i++) {
        uint64_t carry = limbs_add_product(t + i, f, t[i] * f_inverse, nf);
        limb_pair sum = (limb_pair)t[i + nf] + carry + overflow;
        t[i + nf] = (uint64_t)sum;
        overflow = (uint64_t)(sum >> 64);
    }
}

/* x[n] = x mod f[n], for x < 2f < 2^(64n - 1). `spare` holds n limbs. */
static void reduce_once(uint64_t *x, const uint64_t *f, size_t n, uint64_t *spare)
{
    limbs_negate_masked(spare, f, ~(uint64_t)0, n);
    limbs_add_masked(x, x, spare, ~(uint64_t)0, n);
    limbs_add_masked(x, x, f, limb_mask(x[n - 1] >> 63), n);
}

/* q[n] = (v x - 1) / f, known to be exact and to fit, so that the low n limbs of each decide it. */
static void exact_quotient(uint64_t *q, const uint64_t *v, const uint64_t *x, const uint64_t *f,
                           size_t n, uint64_t f_inverse)
{
    memset(q, 0, n * sizeof *q);
    q[0] = 1;
    for (size_t i = 0; i < n; i++) {
        limbs_subtract_product(q + i, v, x[i], n - i);
        uint64_t digit = q[i] * f_inverse;
        limbs_add_product(q + i, f, digit, n - i);
        q[i] = digit;
    }
}

/*
 * Solves s x - t m = 1 with 0 < s < m and 0 <= t < x, for x < m, all of n limbs. Returns all ones
 * if gcd(x, m) = 1. Otherwise, and for m = 1, s and t mean nothing.
 */
static uint64_t bezout(const struct inverse_kernel *kernel, uint64_t *s, uint64_t *t,
                       const uint64_t *x, const uint64_t *m, size_t n, uint64_t *scratch)
{
    const struct inverse_kernel *divsteps = divsteps_for(kernel, n);
    const size_t k = divsteps->scale_limbs(n);
    uint64_t *f = scratch;
    uint64_t *gcd = f + n + 1;
    uint64_t *cofactor = gcd + n + 1;
    uint64_t *rest = cofactor + k + n + 1;

    /* Divsteps need an odd f >= x. If m is even, m + x is one, or else 2 is a common factor. */
    uint64_t m_even = limb_mask(~m[0] & 1);
    f[n] = limbs_add_masked(f, m, x, m_even, n);
    uint64_t negative = divsteps->run(gcd, cofactor, f, x, n, rest);
    uint64_t coprime = limbs_equal_mask(gcd, n + 1, 1) & limb_mask(f[0] & 1);

    uint64_t f_inverse = limb_negated_inverse(f[0]);
    uint64_t *v = cofactor + k;
    clear_low_limbs(cofactor, k, f, n + 1, f_inverse);
    reduce_once(v, f, n + 1, rest);
    limbs_reflect_masked(v, f, negative, n);

    /* v x - t f = 1, and where f = m + x, that is (v - t) x - t m = 1. */
    exact_quotient(t, v, x, f, n, f_inverse);
    limbs_negate_masked(s, t, m_even, n);
    limbs_add_masked(s, v, s, m_even, n);
    return coprime;
}

/* r[nm] = 1/a mod m, for na >= nm. */
static uint64_t invert_long(const struct inverse_kernel *kernel, uint64_t *r, const uint64_t *a,
                            size_t na, const uint64_t *m, size_t nm, uint64_t *scratch)
{
    uint64_t *reduced = scratch;
    uint64_t *unused = reduced + na + 1;
    uint64_t *rest = unused + nm;

    limbs_divide(reduced, a, na, m, nm, rest);
    return bezout(kernel, r, unused, reduced, m, nm, rest);
}

/* r[nm + 1] = 1/a mod m, for na < nm. With m = q a + x and s x - t a = 1, that is m - (t + s q). */
static uint64_t invert_short(const struct inverse_kernel *kernel, uint64_t *r, const uint64_t *a,
                             size_t na, const uint64_t *m, size_t nm, uint64_t *scratch)
{
    uint64_t *x = scratch;
    uint64_t *q = x + na;
    uint64_t *s = x + nm + 1;
    uint64_t *rest = s + na;
    const size_t nq = nm + 1 - na;

    limbs_divide(x, m, nm, a, na, rest);
    uint64_t coprime = bezout(kernel, s, r, x, a, na, rest);
    memset(r + na, 0, nq * sizeof *r);
    for (size_t i = 0; i < nq; i++)
        r[i + na] = limbs_add_product(r + i, s, q[i], na);
    limbs_reflect_masked(r, m, ~(uint64_t)0, nm);

    uint64_t a_is_one = limbs_equal_mask(a, na, 1);
    for (size_t i = 0; i < nm; i++)
        r[i] &= ~a_is_one;
    r[0] |= a_is_one & 1;
    return coprime;
}

static __attribute__((noinline)) uint64_t invert(const struct inverse_kernel *kernel, uint64_t *r,
                                                 const uint64_t *a, size_t na, uint64_t negative,
                                                 const uint64_t *m, size_t nm, uint64_t *scratch)
{
    uint64_t *result = scratch;
    uint64_t *rest = result + nm + 1;
    uint64_t coprime = na < nm ? invert_short(kernel, result, a, na, m, nm, rest)
                               : invert_long(kernel, result, a, na, m, nm, rest);

    limbs_reflect_masked(result, m, limb_mask(negative), nm);
    for (size_t i = 0; i < nm; i++)
        r[i] = result[i] & coprime;
    return coprime & 1;
}

uint64_t inverse_mod(const struct inverse_kernel *kernel, uint64_t *r, const uint64_t *a, size_t na,
                     uint64_t negative, const uint64_t *m, size_t nm, uint64_t *scratch)
{
    const size_t bytes = inverse_scratch_limbs(kernel, na, nm) * sizeof *scratch;
    const uint32_t mxcsr = mxcsr_steady();
    const uint64_t exists = invert(kernel, r, a, na, negative, m, nm, scratch);
    mxcsr_restore(mxcsr);
    wipe_after_call(scratch, bytes, DIVSTEPS_STACK_BYTES);
    return exists;
}
