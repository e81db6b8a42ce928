/*
 * Constant-time modular exponentiation. docs/algorithms.md derives the arithmetic and its bounds.
 *
 * Numbers are little-endian arrays of 64-bit limbs. Branches and addresses depend on a task's job
 * and lengths alone, and for MODEXP_PUBLIC on its exponent.
 */
#ifndef SHIM_KERNELS_MODEXP_H
#define SHIM_KERNELS_MODEXP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MODEXP_MIN_LIMBS = 4, MODEXP_MAX_LIMBS = 256 };

enum modexp_job {
    MODEXP_PAIR,   /* both terms, each on its own: the halves of an RSA private operation */
    MODEXP_SINGLE, /* the first term */
    MODEXP_PUBLIC, /* the first term, whose exponent is public, of one limb, and not 0 */
    MODEXP_DOUBLE, /* the product of both terms, with the first's modulus and result */
    MODEXP_JOBS
};

/* result = base ^ exponent mod modulus. A result may be any of the task's inputs. */
struct modexp_term {
    uint64_t *result;
    const uint64_t *base; /* it need not be reduced */
    const uint64_t *exponent;
    const uint64_t *modulus;       /* odd, with a top limb that is not 0 */
    const uint64_t *radix_squared; /* 2^(128 limbs) mod modulus, which saves a division; or NULL */
};

struct modexp_task {
    enum modexp_job job;
    size_t limbs;         /* of every number but the exponents */
    size_t exponent_bits; /* how many low bits of each exponent count; at least 1 */
    struct modexp_term term[2];
};

/* A product on its own, for the lengths at which it beats libcrypto's. */
struct modexp_product {
    size_t shortest, longest;
    /*
     * r = a b / 2^(64 limbs) mod modulus, fully reduced if a or b is. r may be a or b. It works on
     * the stack, and wipes that and the registers.
     */
    void (*run)(uint64_t *r, const uint64_t *a, const uint64_t *b, const uint64_t *modulus,
                size_t limbs);
};

struct modmul;

struct modexp_kernel {
    const char *name;
    unsigned needs; /* a set of enum cpu_feature */
    /* Fills in its arithmetic for one modulus or two of this length. False if it has none. */
    bool (*arithmetic)(struct modmul *out, size_t limbs, size_t moduli);
    /* Whether that beats libcrypto, on a CPU with these features. */
    bool (*wins)(enum modexp_job job, size_t limbs, unsigned features);
    /* Below this length, an exponent under 2^16 leaves too few products to pay for the set-up. */
    size_t limbs_for_any_exponent;
    const struct modexp_product *product; /* or NULL */
};

extern const struct modexp_kernel modexp_ifma, modexp_avx512, modexp_avx2;

/* All kernels, fastest first; NULL ends the list. */
extern const struct modexp_kernel *const modexp_kernels[];

/* The fastest kernel for a CPU with these features; NULL if none beats libcrypto at RSA-2048. */
const struct modexp_kernel *modexp_kernel_auto(unsigned features);

/* Whether the kernel can do such a job. The functions below need that. */
bool modexp_takes(const struct modexp_kernel *kernel, enum modexp_job job, size_t limbs);

/* The scratch that modexp_run needs, at any alignment. Only the task's job and lengths count. */
size_t modexp_scratch_bytes(const struct modexp_kernel *kernel, const struct modexp_task *task);

/*
 * The scratch, the stack used and the registers are wiped before it returns. The caller's
 * floating-point rounding mode, traps and flags neither matter nor change.
 */
void modexp_run(const struct modexp_kernel *kernel, const struct modexp_task *task, void *scratch);

#endif
