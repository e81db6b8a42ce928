/*
 * SHIM_MODEXP: libcrypto's four Montgomery exponentiations on our kernels.
 *
 * docs/algorithms.md lists their jobs. RSA_METHOD.bn_mod_exp is left alone, because replacing it
 * selects libcrypto's variable-time CRT code.
 */
#include "hooks/modexp/modexp.h"

#include "hooks/choice.h"
#include "hooks/family.h"
#include "hooks/modexp/call.h"
#include "hooks/modexp/montgomery.h"
#include "kernels/cpu.h"
#include "libcrypto/redirect.h"
#include "options.h"
#include "report/count.h"

/* We have no use for the BN_CTX. `mont` is a BN_MONT_CTX, or NULL. */
typedef int one_power(BIGNUM *r, const BIGNUM *a, const BIGNUM *p, const BIGNUM *m, void *ctx,
                      void *mont);
typedef int two_powers(BIGNUM *r1, const BIGNUM *a1, const BIGNUM *p1, const BIGNUM *m1,
                       void *mont1, BIGNUM *r2, const BIGNUM *a2, const BIGNUM *p2,
                       const BIGNUM *m2, void *mont2, void *ctx);
typedef int product_of_powers(BIGNUM *r, const BIGNUM *a1, const BIGNUM *p1, const BIGNUM *a2,
                              const BIGNUM *p2, const BIGNUM *m, void *ctx, void *mont);

static struct state {
    one_power *stock_any, *stock_consttime;
    two_powers *stock_pair;
    product_of_powers *stock_double;
    struct modexp_server server;
    size_t shortest; /* the fewest limbs of any job that BN_mod_exp_mont may get served */
    struct kernel_use use;
} states[LIBCRYPTO_SLOTS];

/* A longer exponent is secret whatever its flags: a prime candidate's may have none. */
static SHIM_NOINLINE int any_long_power(BIGNUM *r, const BIGNUM *a, const BIGNUM *p,
                                        const BIGNUM *m, void *ctx, void *mont)
{
    const struct state *state = redirect_context;
    const bool secret = ((a->flags | p->flags | m->flags) & BN_FLG_CONSTTIME) || p->top > 1;
    const int outcome = modexp_serve(&state->server, secret ? MODEXP_SINGLE : MODEXP_PUBLIC,
                                     &(struct modexp_operands){r, a, p, m, mont});
    return outcome == MODEXP_DECLINED ? state->stock_any(r, a, p, m, ctx, mont) : outcome;
}

/* A short modulus with a public exponent takes two microseconds, so it is passed on at once. */
static int any_power(BIGNUM *r, const BIGNUM *a, const BIGNUM *p, const BIGNUM *m, void *ctx,
                     void *mont)
{
    const struct state *state = redirect_context;
    if ((size_t)m->top >= state->shortest)
        return any_long_power(r, a, p, m, ctx, mont);
    count_always(COUNT_DECLINED_SIZE);
    return state->stock_any(r, a, p, m, ctx, mont);
}

static int consttime_power(BIGNUM *r, const BIGNUM *a, const BIGNUM *p, const BIGNUM *m, void *ctx,
                           void *mont)
{
    const struct state *state = redirect_context;
    const int outcome =
        modexp_serve(&state->server, MODEXP_SINGLE, &(struct modexp_operands){r, a, p, m, mont});
    return outcome == MODEXP_DECLINED ? state->stock_consttime(r, a, p, m, ctx, mont) : outcome;
}

static int pair(BIGNUM *r1, const BIGNUM *a1, const BIGNUM *p1, const BIGNUM *m1, void *mont1,
                BIGNUM *r2, const BIGNUM *a2, const BIGNUM *p2, const BIGNUM *m2, void *mont2,
                void *ctx)
{
    const struct state *state = redirect_context;
    const struct modexp_operands call[2] = {{r1, a1, p1, m1, mont1}, {r2, a2, p2, m2, mont2}};
    const int outcome = modexp_serve(&state->server, MODEXP_PAIR, call);
    return outcome == MODEXP_DECLINED
               ? state->stock_pair(r1, a1, p1, m1, mont1, r2, a2, p2, m2, mont2, ctx)
               : outcome;
}

static int double_power(BIGNUM *r, const BIGNUM *a1, const BIGNUM *p1, const BIGNUM *a2,
                        const BIGNUM *p2, const BIGNUM *m, void *ctx, void *mont)
{
    const struct state *state = redirect_context;
    const struct modexp_operands call[2] = {{r, a1, p1, m, mont}, {r, a2, p2, m, NULL}};
    const int outcome = modexp_serve(&state->server, MODEXP_DOUBLE, call);
    return outcome == MODEXP_DECLINED ? state->stock_double(r, a1, p1, a2, p2, m, ctx, mont)
                                      : outcome;
}

/* NULL, or why the library cannot be served. */
static const char *install(struct libcrypto *lib, struct state *state)
{
    const char *obstacle = numbers_bind(&state->server.numbers, lib);
    if (!obstacle)
        obstacle = numbers_find_montgomery(&state->server.numbers, lib);
    if (obstacle)
        return obstacle;
    while (state->shortest <= MODEXP_MAX_LIMBS &&
           !modexp_wanted(&state->server, MODEXP_PUBLIC, state->shortest) &&
           !modexp_wanted(&state->server, MODEXP_SINGLE, state->shortest))
        state->shortest++;
#define REDIRECT(name, hook, stock)                                                                \
    {                                                                                              \
        libcrypto_function(lib, name), hook, (void **)&state->stock, CONTEXT_THREAD, state         \
    }
    const struct redirect redirects[] = {
        REDIRECT("BN_mod_exp_mont", any_power, stock_any),
        REDIRECT("BN_mod_exp_mont_consttime", consttime_power, stock_consttime),
        REDIRECT("BN_mod_exp_mont_consttime_x2", pair, stock_pair),
        REDIRECT("BN_mod_exp2_mont", double_power, stock_double),
    };
    obstacle = redirect_install(lib, redirects, SHIM_COUNT_OF(redirects));
    if (!obstacle)
        montgomery_attach(lib, &state->server);
    return obstacle;
}

static const char *why_no_kernel(unsigned features)
{
    const struct modexp_kernel *unmasked = modexp_kernel_auto(cpu_features());
    return choice_why_none(FAMILY_MODEXP, features, unmasked ? unmasked->needs : 0);
}

void modexp_attach(struct libcrypto *lib)
{
    if (option_is(OPTION_MODEXP, "off"))
        return;
    const int row = choice_forced(FAMILY_MODEXP);
    const unsigned features = choice_features(lib);
    const struct modexp_kernel *kernel =
        row < 0 ? modexp_kernel_auto(features) : modexp_kernels[row];
    struct state *state = &states[lib->slot];
    *state = (struct state){.server = {.kernel = kernel, .forced = row >= 0, .features = features}};

    const char *obstacle = kernel ? install(lib, state) : why_no_kernel(features);
    state->use = (struct kernel_use){kernel && !obstacle ? kernel->name : NULL, obstacle};
    if (obstacle && row >= 0)
        option_refuse(OPTION_MODEXP, "cannot take over in %s: %s; use auto or off", lib->path,
                      obstacle);
}

struct kernel_use modexp_use(const struct libcrypto *lib)
{
    return states[lib->slot].use;
}

bool modexp_serves(const struct libcrypto *lib, enum modexp_job job, size_t limbs)
{
    const struct state *state = &states[lib->slot];
    return state->use.kernel && modexp_wanted(&state->server, job, limbs);
}
