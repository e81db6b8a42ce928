/* The square roots of constant_time.c: BN_mod_sqrt against ours, on squares modulo three primes. */
#ifndef PROBES_CONSTANT_TIME_ROOT_H
#define PROBES_CONSTANT_TIME_ROOT_H

#include "../operands.h"
#include "../square_root/square_root.h"

/* BN_mod_sqrt's time depends much on the square, so there are more than elsewhere. */
enum { ROOT_SQUARES = 64 };

static struct root_call {
    BIGNUM *square, *root;
    uint64_t square_limbs[ROOT_LIMBS], root_limbs[ROOT_LIMBS];
} root_calls[ROOT_SQUARES];

static struct {
    BIGNUM *p;
    uint64_t p_limbs[ROOT_LIMBS];
    struct root_field field;
    bool constant, with_set_up;
    long done;
} roots;

static inline void root_run(long count)
{
    for (long i = 0; i < count; i++) {
        struct root_call *call = &root_calls[roots.done++ % ROOT_SQUARES];
        if (roots.with_set_up)
            MUST(root_field_init_var(&roots.field, roots.p_limbs));
        if (roots.constant)
            MUST(square_root(call->root_limbs, call->square_limbs, &roots.field));
        else
            MUST(BN_mod_sqrt(call->root, call->square, roots.p, operand_context()));
    }
}

static inline void root_check(void)
{
    for (int i = 0; i < ROOT_SQUARES && i < roots.done; i++) {
        struct root_call *call = &root_calls[i];
        if (roots.constant)
            MUST(BN_lebin2bn((unsigned char *)call->root_limbs, ROOT_BITS / 8, call->root));
        MUST(BN_mod_sqr(call->root, call->root, roots.p, operand_context()));
        if (BN_cmp(call->root, call->square) != 0)
            worker_fail("wrong result: the root's square is another number");
    }
}

/* `name` is "P-224" or "2^254 + ADDEND", and then ", with set-up" if every call is to pay for
 * that, as BN_mod_sqrt's do. */
static inline void root_prepare(const char *name, bool constant, uint64_t state,
                                struct workload *work)
{
    if (!roots.p)
        roots.p = operand_new();
    BN_zero(roots.p);
    const char *addend = worker_after(name, "2^254 + ");
    if (addend)
        MUST(BN_set_word(roots.p, strtoul(addend, NULL, 10)) && BN_set_bit(roots.p, 254));
    else
        MUST(worker_after(name, "P-224") && BN_copy(roots.p, BN_get0_nist_prime_224()));
    MUST(BN_bn2lebinpad(roots.p, (unsigned char *)roots.p_limbs, ROOT_BITS / 8) > 0);
    MUST(root_field_init_var(&roots.field, roots.p_limbs));

    for (struct root_call *call = root_calls; call < root_calls + ROOT_SQUARES; call++) {
        BN_free(call->square);
        BN_free(call->root);
        *call = (struct root_call){.square = operand_new(), .root = operand_new()};
        operand_random(call->square, ROOT_BITS, &state);
        MUST(BN_mod_sqr(call->square, call->square, roots.p, operand_context()));
        MUST(BN_bn2lebinpad(call->square, (unsigned char *)call->square_limbs, ROOT_BITS / 8) > 0);
    }
    roots.constant = constant;
    roots.with_set_up = strstr(name, ", with set-up") != NULL;
    roots.done = 0;
    work->run = root_run;
    work->check = root_check;
}

#endif
