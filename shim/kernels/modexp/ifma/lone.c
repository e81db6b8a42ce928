/*
 * One Montgomery product on its own, as blinding needs four times a signature. Rows would cost
 * more than they save, so it takes a quotient at every digit. No sum is multiplied again, so
 * digits have all 52 bits.
 */
#include "../../limbs.h"
#include "../../mxcsr.h"
#include "conversions.h"
#include "ifma.h"

enum { BITS = 52, MAX_VECTORS = 10, MAX_LIMBS = 64 };
#define DIGITS(limbs) ((64 * (limbs) + BITS - 1) / BITS)

struct operands {
    lanes a[MAX_VECTORS + 1], b[MAX_VECTORS], modulus[MAX_VECTORS + 1];
};

/*
 * x->b = (a b + q N) / 2^(52 digits), as columns below 2^61. The quotient's chain sets the pace,
 * so all else is kept off it: N's low halves go straight to the column below, and what the dropped
 * column carries is known without q, since q only rounds it up.
 */
IFMA_INLINE void multiply(struct operands *x, uint64_t negated_inverse, size_t digits, int vectors)
{
    lanes sum[MAX_VECTORS + 1];
    UNROLL
    for (int v = 0; v < MAX_VECTORS; v++)
        if (v < vectors)
            sum[v] = raw_low(ZEROS, ALL_LANES, spread(x->a, 0), x->b[v]);
    sum[vectors] = ZEROS;
    for (size_t i = 0; i < digits; i++) {
        const lanes q = first_lane(raw_low(ZEROS, ALL_LANES, sum[0], ZEROS + negated_inverse));
        const lanes carried = first_shifted(sum[0] + ((UINT64_C(1) << BITS) - 1), BITS);
        const lanes now = spread(x->a, (long)i), next = spread(x->a, (long)i + 1);
        UNROLL
        for (int v = 0; v < MAX_VECTORS; v++)
            if (v < vectors) {
                lanes added = raw_high(ZEROS, ALL_LANES, now, x->b[v]);
                added = raw_low(added, ALL_LANES, next, x->b[v]);
                added = raw_low(v ? added : added + carried, ALL_LANES, q,
                                window(x->modulus, 8L * v + 1));
                sum[v] =
                    added + raw_high(slide(sum[v], sum[v + 1], 1), ALL_LANES, q, x->modulus[v]);
                CHECK_LANES(sum[v][lane] < UINT64_C(1) << 61);
            }
    }
    UNROLL
    for (int v = 0; v < MAX_VECTORS; v++)
        if (v < vectors)
            x->b[v] = sum[v];
}

static IFMA_TARGET __attribute__((noinline)) void ifma_lone(uintptr_t *deepest, uint64_t *r,
                                                            const uint64_t *a, const uint64_t *b,
                                                            const uint64_t *modulus, size_t limbs)
{
    struct operands operands, *x = &operands;
    wipe_note_frame(deepest);
    const size_t digits = DIGITS(limbs), vectors = digits <= 40   ? 5
                                                   : digits <= 64 ? 8
                                                                  : MAX_VECTORS;
    /* a is moved up by as many bits as the digits have more than the limbs. */
    from_limbs(x->a, vectors + 1, a, limbs, BITS, (unsigned)(BITS * digits - 64 * limbs));
    from_limbs(x->b, vectors, b, limbs, BITS, 0);
    from_limbs(x->modulus, vectors + 1, modulus, limbs, BITS, 0);
    const uint64_t negated_inverse = limb_negated_inverse(modulus[0]);
    if (vectors == 5)
        multiply(x, negated_inverse, digits, 5);
    else if (vectors == 8)
        multiply(x, negated_inverse, digits, 8);
    else
        multiply(x, negated_inverse, digits, MAX_VECTORS);

    digit *wide = (digit *)x->a;
    to_bytes((unsigned char *)wide, x->b, vectors, BITS);
    limbs_reduce_once(r, wide, modulus, limbs, (digit *)x->modulus);
}

static IFMA_TARGET void product(uint64_t *r, const uint64_t *a, const uint64_t *b,
                                const uint64_t *modulus, size_t limbs)
{
    uintptr_t deepest = UINTPTR_MAX;
    const uint32_t mxcsr = mxcsr_steady();
    ifma_lone(&deepest, r, a, b, modulus, limbs);
    mxcsr_restore(mxcsr);
    wipe_after_kernel(NULL, 0, deepest);
}

/* Shorter products lose more to the conversions than they gain. */
const struct modexp_product ifma_lone_product = {28, MAX_LIMBS, product};
