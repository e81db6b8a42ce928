#include "hooks/addsub/paths.h"

#include "kernels/addsub/chain.h"

struct paths paths;
static struct addsub_plan plan;

#define ANY_LENGTH(name, kernel, op)                                                               \
    static int name(BIGNUM *r, const BIGNUM *a, const BIGNUM *b, size_t n)                         \
    {                                                                                              \
        return set_length(op, r, r->d, n, (kernel)->limbs[op](r->d, a->d, b->d, n));               \
    }
ANY_LENGTH(any_scalar_add, &addsub_scalar, ADDSUB_ADD)
ANY_LENGTH(any_scalar_sub, &addsub_scalar, ADDSUB_SUB)
ANY_LENGTH(any_vector_add, plan.vector, ADDSUB_ADD)
ANY_LENGTH(any_vector_sub, plan.vector, ADDSUB_SUB)

/* The best paths for n limbs, given the length from which the vector kernel is wanted. */
static struct fixed_path row_for(size_t n, size_t vector_from)
{
    const struct addsub_kernel *kernel = n >= vector_from ? plan.vector : &addsub_scalar;
    const struct fixed_path *row = kernel == &addsub_scalar   ? scalar_paths
                                   : kernel == &addsub_avx512 ? avx512_paths
                                                              : NULL;
    for (; row && row->n; row++)
        if (row->n == n)
            return *row;
    int scalar = kernel == &addsub_scalar;
    return (struct fixed_path){
        n,
        {scalar ? any_scalar_add : any_vector_add, scalar ? any_scalar_sub : any_vector_sub},
        {kernel->limbs[ADDSUB_ADD], kernel->limbs[ADDSUB_SUB]}};
}

void paths_choose(struct addsub_plan chosen)
{
    plan = chosen;
    for (size_t n = 0; n <= LAST_PATH; n++)
        for (int op = ADDSUB_ADD; op <= ADDSUB_SUB; op++) {
            paths.apart[op][n] = row_for(n, plan.bignum_from).bignum[op];
            paths.in_place[op][n] = row_for(n, plan.in_place_from).bignum[op];
            paths.words[op][n] = row_for(n, plan.words_from).words[op];
        }
}

/* The limbs that both have, then the carry through the rest. Short scalar runs are inlined. */
SHIM_INLINE int unequal(enum addsub_op op, BIGNUM *r, const BIGNUM *a, const BIGNUM *b)
{
    size_t top = a->top, shared = b->top, rest = top - shared;
    size_t from = r == a || r == b ? plan.in_place_from : plan.bignum_from;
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
