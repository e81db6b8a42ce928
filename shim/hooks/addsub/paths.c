#include "hooks/addsub/paths.h"

#include "kernels/addsub/chain.h"

struct paths paths;
static struct addsub_plan plan;
static struct any_paths vector_paths; /* of plan.vector */

#define ANY_LENGTH(name, op)                                                                       \
    static int name(BIGNUM *r, const BIGNUM *a, const BIGNUM *b, size_t n)                         \
    {                                                                                              \
        return set_length(op, r, r->d, n, addsub_scalar.limbs[op](r->d, a->d, b->d, n));           \
    }
ANY_LENGTH(any_scalar_add, ADDSUB_ADD)
ANY_LENGTH(any_scalar_sub, ADDSUB_SUB)

/* Every kernel has a row. */
static const struct kernel_paths {
    const struct addsub_kernel *kernel;
    const struct any_paths *any;
    const struct fixed_path *fixed;
} kernels[] = {
    {&addsub_avx512, &avx512_paths, avx512_fixed_paths},
    {&addsub_avx2, &avx2_paths, NULL},
    {&addsub_sse42, &sse42_paths, NULL},
    {&addsub_scalar, &(const struct any_paths){.equal = {any_scalar_add, any_scalar_sub}},
     scalar_fixed_paths},
};

static const struct kernel_paths *paths_of(const struct addsub_kernel *kernel)
{
    const struct kernel_paths *row = kernels;
    while (row->kernel != kernel)
        row++;
    return row;
}

/* One of the tables: either member, and the other is NULL. */
struct table {
    bignum_path *(*bignum)[LAST_PATH + 1];
    addsub_fn *(*words)[LAST_PATH + 1];
};

static void set_path(struct table table, size_t n, const struct fixed_path *row)
{
    for (int op = ADDSUB_ADD; op <= ADDSUB_SUB; op++)
        if (table.bignum)
            table.bignum[op][n] = row->bignum[op];
        else
            table.words[op][n] = row->words[op];
}

/* Gives the lengths from `first` up to this kernel. */
static void fill(struct table table, const struct addsub_kernel *kernel, size_t first)
{
    const struct kernel_paths *own = paths_of(kernel);
    const struct fixed_path any = {0,
                                   {own->any->equal[ADDSUB_ADD], own->any->equal[ADDSUB_SUB]},
                                   {kernel->limbs[ADDSUB_ADD], kernel->limbs[ADDSUB_SUB]}};
    for (size_t n = first; n <= LAST_PATH; n++)
        set_path(table, n, &any);
    for (const struct fixed_path *row = own->fixed; row && row->n; row++)
        if (row->n >= first && row->n <= LAST_PATH)
            set_path(table, row->n, row);
}

static void choose(struct table table, size_t vector_from)
{
    fill(table, &addsub_scalar, 0);
    fill(table, plan.vector, vector_from);
}

void paths_choose(struct addsub_plan chosen)
{
    plan = chosen;
    vector_paths = *paths_of(plan.vector)->any;
    choose((struct table){.bignum = paths.apart}, plan.bignum_from);
    choose((struct table){.bignum = paths.in_place}, plan.in_place_from);
    choose((struct table){.words = paths.words}, plan.words_from);
}

/* The limbs that both have, then the carry through the rest. Short scalar runs are inlined. */
SHIM_INLINE int unequal(enum addsub_op op, BIGNUM *r, const BIGNUM *a, const BIGNUM *b)
{
    size_t top = a->top, shared = b->top, rest = top - shared;
    size_t from = r == a || r == b ? plan.in_place_from : plan.bignum_from;
    if (shared >= from && rest >= from)
        return vector_paths.unequal[op](r, a, b, shared);

    uint64_t *d = r->d, carry;
    const uint64_t *upper = a->d + shared;

    if (shared <= ADDSUB_CHAIN_LIMBS && shared < from)
        carry = addsub_chain(op, d, a->d, b->d, shared, 0);
    else
        carry = (shared >= from ? plan.vector : &addsub_scalar)->limbs[op](d, a->d, b->d, shared);

    if (rest <= ADDSUB_CHAIN_LIMBS && rest < from)
        carry = addsub_chain(op, d + shared, upper, addsub_zeros, rest, carry);
    else
        carry = (rest >= from ? plan.vector : &addsub_scalar)
                    ->carry[op](d + shared, upper, carry, rest);
    return set_length(op, r, d, top, carry);
}

int paths_add_unequal(BIGNUM *r, const BIGNUM *a, const BIGNUM *b)
{
    return unequal(ADDSUB_ADD, r, a, b);
}

int paths_sub_unequal(BIGNUM *r, const BIGNUM *a, const BIGNUM *b)
{
    return unequal(ADDSUB_SUB, r, a, b);
}
