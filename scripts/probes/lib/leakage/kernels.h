/*
 * The cases "OPERATION KERNEL BITS". The kernels are libshim.so's own object files, and the KERNEL
 * `stock` is the call that they replace.
 */
#ifndef PROBES_LEAKAGE_KERNELS_H
#define PROBES_LEAKAGE_KERNELS_H

#include "families.h"
#include "kernels/addsub/addsub.h"
#include "kernels/cpu.h"
#include "kernels/inverse/inverse.h"
#include "kernels/modexp/modexp.h"
#include "kernels/modexp/remainder.h"
#include "stock.h"

static struct {
    const struct operation *operation;
    addsub_fn *addsub;
    const struct inverse_kernel *inverse;
    const struct modexp_kernel *modexp;
} chosen;

static uint64_t result[MAX_LIMBS], *scratch;

static void call_addsub(size_t slot)
{
    chosen.addsub(result, batch[slot].a, batch[slot].b, secrets.limbs);
}

static void call_inverse(size_t slot)
{
    const size_t n = secrets.limbs;
    inverse_mod(chosen.inverse, result, batch[slot].a, n, 0, batch[slot].b, n, scratch);
}

static void call_gcd(size_t slot)
{
    const size_t n = secrets.limbs;
    inverse_gcd(chosen.inverse, result, batch[slot].a, n, batch[slot].b, n, scratch);
}

/* The secret is the base, the modulus and, but for the public job, the exponent. */
static void call_modexp(size_t slot)
{
    const struct operands *in = &batch[slot];
    struct modexp_task *task = &secrets.task;
    for (size_t i = 0; i < 2; i++) {
        const size_t at = task->job == MODEXP_PAIR ? i * task->limbs : 0;
        const uint64_t *exponent = task->job == MODEXP_PUBLIC ? &public_exponent : in->a;
        task->term[i] = (struct modexp_term){result + at, in->a + at, exponent, in->b + at, NULL};
    }
    modexp_run(chosen.modexp, task, scratch);
}

static void call_product(size_t slot)
{
    const struct operands *in = &batch[slot];
    chosen.modexp->product->run(result, in->a, in->a, in->b, secrets.limbs);
}

static void call_remainder(size_t slot)
{
    result[0] = remainder_by(batch[slot].a, secrets.limbs, TRIAL_DIVISOR);
}

/* The remainder belongs to no family's table: it has one kernel. */
#define NO_FAMILY FAMILY_COUNT

static const struct operation {
    const char *name;
    void (*call)(size_t slot), (*stock)(size_t slot);
    enum family family;
    int variant; /* an enum addsub_op or modexp_job */
} operations[] = {
    {"add", call_addsub, stock_add, FAMILY_ADDSUB, ADDSUB_ADD},
    {"sub", call_addsub, stock_sub, FAMILY_ADDSUB, ADDSUB_SUB},
    {"inverse", call_inverse, stock_inverse, FAMILY_INVERSE, 0},
    {"gcd", call_gcd, stock_gcd, FAMILY_INVERSE, 0},
    {"modexp", call_modexp, stock_pair, FAMILY_MODEXP, MODEXP_PAIR},
    {"single", call_modexp, stock_single, FAMILY_MODEXP, MODEXP_SINGLE},
    {"public", call_modexp, stock_public, FAMILY_MODEXP, MODEXP_PUBLIC},
    {"double", call_modexp, stock_double, FAMILY_MODEXP, MODEXP_DOUBLE},
    {"product", call_product, stock_product, FAMILY_MODEXP, MODEXP_SINGLE},
    {"remainder", call_remainder, stock_remainder, NO_FAMILY, 0},
    {NULL, NULL, NULL, NO_FAMILY, 0},
};

static bool has(const struct operation *operation, size_t row)
{
    return operation->call != call_product || modexp_kernels[row]->product;
}

/* Each sets the chosen kernel, and returns its bytes of scratch: 0 if it can't take the size. */
static size_t choose_addsub(const struct operation *operation, size_t row)
{
    chosen.addsub = addsub_kernels[row]->limbs[operation->variant];
    return 1;
}

static size_t choose_inverse(const struct operation *operation, size_t row)
{
    (void)operation;
    chosen.inverse = inverse_kernels[row];
    return inverse_scratch_limbs(chosen.inverse, secrets.limbs, secrets.limbs) * sizeof *scratch;
}

static size_t choose_modexp(const struct operation *operation, size_t row)
{
    chosen.modexp = modexp_kernels[row];
    if (!modexp_takes(chosen.modexp, secrets.task.job, secrets.task.limbs) || !has(operation, row))
        return 0;
    return modexp_scratch_bytes(chosen.modexp, &secrets.task);
}

/* A family that this probe does not check stops its build. */
#define CHOOSER(NAME, name, ...) choose_##name,
static size_t (*const choosers[])(const struct operation *, size_t) = {FAMILIES(CHOOSER)};

static const char *choose_from_table(const struct operation *operation, const char *kernel)
{
    const int row = family_row(operation->family, kernel);
    if (row < 0)
        worker_fail("unknown subject");
    if (family_kernel(operation->family, row).needs & ~cpu_features())
        return "this CPU can't run it";
    const size_t bytes = choosers[operation->family](operation, (size_t)row);
    if (!bytes)
        return "the kernel does not take this size";
    free(scratch);
    MUST(scratch = malloc(bytes));
    return NULL;
}

static bool results_agree(void)
{
    const size_t n = secrets.limbs;
    if (chosen.operation->stock == stock_remainder)
        return result[0] == stock.remainder;
    if (chosen.operation->stock == stock_pair)
        return stock_gave(0, result, n / 2) && stock_gave(1, result + n / 2, n / 2);
    return stock_gave(0, result, n);
}

/* The two rows can be compared only if they do one job, on either class. */
static void kernel_check(void)
{
    for (uint64_t random = 0; random < 2; random++) {
        stock_make(0, -random);
        chosen.operation->call(0);
        chosen.operation->stock(0);
        if (!results_agree())
            worker_fail("the kernel and the call that it replaces gave different results");
    }
}

/* Sets the subject, and returns NULL or why it can't be timed. */
static const char *kernel_choose(const char *name, const char *kernel, struct workload *workload)
{
    const struct operation *operation = operations;
    while (operation->name && strcmp(operation->name, name) != 0)
        operation++;
    if (!operation->name)
        worker_fail("unknown subject");
    chosen.operation = operation;
    secrets.modular = operation->family != FAMILY_ADDSUB;
    if (operation->stock == stock_sub)
        secrets_for_subtraction();
    if (operation->stock == stock_product)
        secrets_for_product();
    if (operation->family == FAMILY_MODEXP)
        secrets_for_job(operation->variant);

    if (strcmp(kernel, "stock") == 0) {
        subject.make = stock_make;
        subject.call = operation->stock;
        return NULL;
    }
    subject.call = operation->call;
    workload->check = kernel_check;
    return operation->family == NO_FAMILY ? NULL : choose_from_table(operation, kernel);
}

/* Prints each "OPERATION KERNEL" that the kernels' tables give. */
static void kernels_list(void)
{
    for (const struct operation *operation = operations; operation->name; operation++) {
        if (operation->family == NO_FAMILY) {
            printf("%s scalar\n", operation->name);
            continue;
        }
        for (size_t row = 0; family_kernel(operation->family, row).name; row++)
            if (has(operation, row))
                printf("%s %s\n", operation->name, family_kernel(operation->family, row).name);
    }
}

#endif
