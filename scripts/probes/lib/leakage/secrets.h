/* The operands that a kernel, the call that it replaces, a wrapper or a control is timed on. */
#ifndef PROBES_LEAKAGE_SECRETS_H
#define PROBES_LEAKAGE_SECRETS_H

#include "kernels/modexp/modexp.h"
#include "timing.h"

enum { MAX_LIMBS = 64, TRIAL_DIVISOR = 17863 };

struct operands {
    _Alignas(64) uint64_t a[MAX_LIMBS];
    uint64_t b[MAX_LIMBS];
};

static struct {
    struct operands fixed;
    size_t limbs;
    bool modular;            /* b is a modulus or two of half the length, and a is less */
    struct modexp_task task; /* of an exponentiation: its job and lengths */
} secrets;

static struct operands batch[BATCH];
static const uint64_t public_exponent = 65537;

static void secrets_make(size_t slot, uint64_t random)
{
    const uint64_t top_bit = UINT64_C(1) << 63;
    const size_t half = secrets.limbs / 2;
    struct operands *out = &batch[slot];
    for (size_t i = 0; i < secrets.limbs; i++) {
        out->a[i] = limb_of_class(secrets.fixed.a[i], random);
        out->b[i] = limb_of_class(secrets.fixed.b[i], random);
    }
    for (size_t i = 0; secrets.modular && i < secrets.limbs; i += half) {
        out->b[i] |= 1;
        out->b[i + half - 1] |= top_bit;
        out->a[i + half - 1] &= ~top_bit;
    }
}

/* The fixed a is 1, and the fixed b all ones, so that their sum carries through every limb. */
static void secrets_start(size_t limbs)
{
    memset(&secrets, 0, sizeof secrets);
    secrets.limbs = limbs;
    secrets.fixed.a[0] = 1;
    memset(secrets.fixed.b, 0xff, sizeof secrets.fixed.b);
    subject.make = secrets_make;
}

/* 1 - 2 borrows through every limb. */
static void secrets_for_subtraction(void)
{
    memset(secrets.fixed.b, 0, sizeof secrets.fixed.b);
    secrets.fixed.b[0] = 2;
}

/* The exponents of RSA's halves, of verifying, and of DH and DSA. */
static void secrets_for_job(enum modexp_job job)
{
    const size_t limbs = secrets.limbs / (job == MODEXP_PAIR ? 2 : 1);
    const size_t bits = job == MODEXP_PAIR ? 64 * limbs : job == MODEXP_PUBLIC ? 17 : 256;
    secrets.task = (struct modexp_task){.job = job, .limbs = limbs, .exponent_bits = bits};
}

/*
 * The lone product replaces a hidden function, which stock's row reaches through one that also
 * trims the result. So the one bit of a goes where that result has nothing to trim.
 */
static void secrets_for_product(void)
{
    secrets.fixed.a[0] = 0;
    secrets.fixed.a[secrets.limbs - 1] = UINT64_C(1) << 62;
}

#endif
