#include "hooks/modexp/montgomery.h"

#include <string.h>

#include "libcrypto/code.h"
#include "libcrypto/redirect.h"
#include "libcrypto/trial.h"
#include "report/count.h"

/* The hidden bn_mul_mont_fixed_top: r = a b / 2^(64 limbs) mod N, untrimmed. */
typedef int fixed_top_product(BIGNUM *r, const BIGNUM *a, const BIGNUM *b, void *mont, void *ctx);

static struct state {
    fixed_top_product *stock;
    struct modexp_product product;
    const struct numbers *numbers;
} states[LIBCRYPTO_SLOTS];

/* The kernel copies its operands to the stack, so those in the secure heap stay with libcrypto. */
static SHIM_NOINLINE int serve_long(BIGNUM *r, const BIGNUM *a, const BIGNUM *b, void *mont,
                                    void *ctx, const struct state *state)
{
    const BIGNUM *m = &numbers_montgomery(state->numbers, mont)->modulus;
    const int limbs = m->top;
    if (a->top != limbs || b->top != limbs || r->dmax < limbs ||
        (size_t)limbs > state->product.longest ||
        numbers_are_secure(state->numbers, r->flags | a->flags | b->flags))
        return state->stock(r, a, b, mont, ctx);
    state->product.run(r->d, a->d, b->d, m->d, (size_t)limbs);
    count(COUNT_PRODUCT_CALLS);
    r->neg = a->neg ^ b->neg;
    r->top = limbs;
    return 1;
}

/* Elliptic curves come this way too, with products so short that every instruction counts. */
static int serve(BIGNUM *r, const BIGNUM *a, const BIGNUM *b, void *mont, void *ctx)
{
    const struct state *state = redirect_context;
    if (SHIM_UNLIKELY((size_t)a->top >= state->product.shortest))
        return serve_long(r, a, b, mont, ctx, state);
    return state->stock(r, a, b, mont, ctx);
}

static enum step seek_first_call(const struct instruction *next, struct path *path, void *callee)
{
    (void)path;
    if (next->flow == FLOW_CALL && next->target == callee)
        return STEP_FOUND;
    return next->flow == FLOW_ON ? STEP_ON : STEP_BACK;
}

/*
 * BN_mod_mul_montgomery is this product and a trim. If it calls the candidate before any branch,
 * with its own five arguments, then nothing has been split off, dropped or made a constant.
 */
static void *find(const struct libcrypto *lib)
{
    static const char *const callers[] = {"BN_mod_mul_montgomery", "BN_BLINDING_update",
                                          "BN_BLINDING_invert_ex"};
    void *found = code_common_callee(&lib->object, callers, SHIM_COUNT_OF(callers), NULL, 0);
    if (!found || code_walk(&lib->object, libcrypto_function(lib, callers[0]), 0, seek_first_call,
                            found) != WALK_FOUND)
        return NULL;
    /* Zeros are an empty number or context, so code without a branch can follow no pointer. */
    uint64_t empty[TRIAL_ARGUMENTS][16] = {{0}};
    struct trial trial = {.caller = callers[0],
                          .given = {empty[0], empty[1], empty[2], empty[3], empty[4]},
                          .callee = found};
    return !trial_run(lib, &trial) && memcmp(trial.received, trial.given, sizeof trial.given) == 0
               ? found
               : NULL;
}

void montgomery_attach(const struct libcrypto *lib, const struct modexp_server *server)
{
    if (!server->kernel->product)
        return;
    struct state *state = &states[lib->slot];
    *state = (struct state){NULL, *server->kernel->product, &server->numbers};
    const struct redirect redirect = {find(lib), serve, (void **)&state->stock, CONTEXT_THREAD,
                                      state};
    if (redirect.target)
        (void)redirect_install(lib, &redirect, 1); /* the count shows if it failed */
}
