#include "hooks/modexp/montgomery.h"

#include "libcrypto/code.h"
#include "libcrypto/redirect.h"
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

static void *find(const struct libcrypto *lib)
{
    if (lib->link_time_optimised) /* which may have changed its arguments */
        return NULL;
    void *const callers[] = {libcrypto_function(lib, "BN_mod_mul_montgomery"),
                             libcrypto_function(lib, "BN_BLINDING_update"),
                             libcrypto_function(lib, "BN_BLINDING_invert_ex")};
    return code_common_callee(&lib->object, callers, SHIM_COUNT_OF(callers), NULL, 0);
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
