/* SHIM_ADDSUB: the ways into our kernels, by exported symbol and by redirect. */
#include "hooks/addsub/addsub.h"

#include "hooks/choice.h"
#include "hooks/family.h"
#include "libcrypto/hooked.h"
#include "libcrypto/rebind.h"
#include "libcrypto/redirect.h"
#include "libcrypto/registry.h"
#include "libcrypto/word_loops.h"
#include "options.h"
#include "report/count.h"
#include "report/message.h"

static struct target {
    struct bn_stock stock;
    int serving;    /* else calls pass through to stock */
    int redirected; /* calls reach us without our exports */
} targets[LIBCRYPTO_SLOTS];

static struct addsub_plan plan;

__attribute__((used)) _Atomic bool addsub_direct[CALL_COUNT];
__attribute__((used)) void *_Atomic addsub_onward[CALL_COUNT];
const struct bn_stock *addsub_stock;

/* The way in when there is more to do than arithmetic. */
static SHIM_NOINLINE int route(BIGNUM *r, const BIGNUM *a, const BIGNUM *b,
                               const struct target *target, enum bn_call call)
{
    if (!target->serving)
        return target->stock.call[call](r, a, b);
    count(COUNT_ADDSUB_CALLS);
    return bn_serve(call, r, a, b, &target->stock);
}

#define WAYS_IN(name, call)                                                                        \
    static int name##_routed(BIGNUM *r, const BIGNUM *a, const BIGNUM *b)                          \
    {                                                                                              \
        return route(r, a, b, &targets[registry_primary()->slot], call);                           \
    }                                                                                              \
    static int name##_redirected(BIGNUM *r, const BIGNUM *a, const BIGNUM *b,                      \
                                 const struct target *target)                                      \
    {                                                                                              \
        if (SHIM_UNLIKELY(shim_counting))                                                          \
            return route(r, a, b, target, call);                                                   \
        return bn_serve(call, r, a, b, &target->stock);                                            \
    }
WAYS_IN(BN_add, CALL_ADD)
WAYS_IN(BN_sub, CALL_SUB)
WAYS_IN(BN_uadd, CALL_UADD)
WAYS_IN(BN_usub, CALL_USUB)

bn_fn *const addsub_routes[CALL_COUNT] = {BN_add_routed, BN_sub_routed, BN_uadd_routed,
                                          BN_usub_routed};

SHIM_INLINE uint64_t words(enum addsub_op op, uint64_t *r, const uint64_t *a, const uint64_t *b,
                           int n)
{
    return SHIM_UNLIKELY(n < 0) ? 0
                                : paths.words[op][path_index((unsigned)n)](r, a, b, (unsigned)n);
}

#define WORD_LOOPS(name, op)                                                                       \
    __attribute__((aligned(64))) static uint64_t name(uint64_t *r, const uint64_t *a,              \
                                                      const uint64_t *b, int n)                    \
    {                                                                                              \
        return words(op, r, a, b, n);                                                              \
    }                                                                                              \
    static uint64_t name##_counted(uint64_t *r, const uint64_t *a, const uint64_t *b, int n)       \
    {                                                                                              \
        count(COUNT_WORD_CALLS);                                                                   \
        return name(r, a, b, n);                                                                   \
    }
WORD_LOOPS(add_words, ADDSUB_ADD)
WORD_LOOPS(sub_words, ADDSUB_SUB)

/* Each of these two returns NULL, or why it redirected nothing. */
static const char *redirect_exports(const struct libcrypto *lib, struct target *target)
{
    void *const entries[CALL_COUNT] = {BN_add_redirected, BN_sub_redirected, BN_uadd_redirected,
                                       BN_usub_redirected};
    struct redirect redirects[CALL_COUNT];
    for (int call = 0; call < CALL_COUNT; call++)
        redirects[call] =
            (struct redirect){target->stock.call[call], entries[call],
                              (void **)&target->stock.call[call], CONTEXT_FOURTH_ARGUMENT, target};
    return redirect_install(lib, redirects, CALL_COUNT);
}

static const char *redirect_word_loops(struct libcrypto *lib, const struct target *target)
{
    word_loop *const ours[2] = {shim_counting ? add_words_counted : add_words,
                                shim_counting ? sub_words_counted : sub_words};
    word_loop *found[2];
    const char *failure = word_loops_find(lib, found);
    if (failure || !target->serving)
        return failure;
    const struct redirect redirects[] = {
        {.target = found[ADDSUB_ADD], .replacement = ours[ADDSUB_ADD]},
        {.target = found[ADDSUB_SUB], .replacement = ours[ADDSUB_SUB]},
    };
    return redirect_install_leaves(lib, redirects, SHIM_COUNT_OF(redirects));
}

static void choose_plan(const struct libcrypto *lib, const struct addsub_kernel *forced)
{
    plan = forced ? addsub_plan_forced(forced) : addsub_plan_auto(choice_features(lib));
    paths_choose(plan);
}

static void pass_through(const struct libcrypto *lib)
{
    struct target *target = &targets[lib->slot];
    target->serving = target->redirected = 0;
    target->stock.compare = libcrypto_function(lib, "BN_ucmp");
    for (int call = 0; call < CALL_COUNT; call++)
        target->stock.call[call] = libcrypto_function(lib, hooked_names[call]);
}

void addsub_follow_primary(void)
{
    struct libcrypto *lib = registry_primary();
    const struct target *target =
        lib && lib->attached && lib->supported ? &targets[lib->slot] : NULL;
    if (target && addsub_stock != &target->stock)
        addsub_stock = &target->stock;
    for (int call = 0; call < CALL_COUNT; call++) {
        void *definition = hooked_settled(call);
        const bool is_ours = target && object_segment_at(&lib->object, PT_LOAD, definition);
        addsub_onward[call] = is_ours ? (void *)addsub_routes[call] : definition;
        addsub_direct[call] = is_ours && target->serving && !shim_counting;
        if (target && !is_ours && !target->redirected)
            lib->reach = REACH_NONE;
    }
}

void addsub_attach(struct libcrypto *lib)
{
    const int row = choice_forced(FAMILY_ADDSUB);
    const struct addsub_kernel *forced = row < 0 ? NULL : addsub_kernels[row];
    struct target *target = &targets[lib->slot];
    pass_through(lib);
    if (!lib->supported) {
        if (forced)
            option_refuse(OPTION_ADDSUB,
                          "can't be forced in %s (%s): %s; unset it or use a stock "
                          "OpenSSL 3 or 4",
                          lib->path, lib->version, lib->limit);
        return;
    }
    if (!plan.vector)
        choose_plan(lib, forced);

    /* With `off` and a report, calls pass through us, so that the reach reported is real. */
    target->serving = !option_is(OPTION_ADDSUB, "off");
    if (target->serving || shim_counting) {
        /* The loops first: they are found through the exports' own code. */
        const char *no_loops = redirect_word_loops(lib, target);
        const char *no_exports = redirect_exports(lib, target);
        lib->limit = no_exports ? no_exports : no_loops;
        lib->word_loops = target->serving && !no_loops;
        target->redirected = !no_exports;
        if (!no_exports)
            lib->reach = REACH_INTERNAL;
        else if (lib == registry_primary())
            lib->reach = rebind_calls_reach_us(&lib->object) ? REACH_INTERNAL : REACH_EXTERNAL;
    }
    if (forced && lib->limit)
        shim_warn("SHIM_ADDSUB=%s reaches only part of %s: %s", forced->name, lib->path,
                  lib->limit);
}

const struct addsub_plan *addsub_plan_in_use(const struct libcrypto *lib)
{
    return targets[lib->slot].serving ? &plan : NULL;
}

struct kernel_use addsub_use(const struct libcrypto *lib)
{
    if (targets[lib->slot].serving)
        return (struct kernel_use){plan.vector->name, NULL};
    return (struct kernel_use){NULL, option_is(OPTION_ADDSUB, "off") ? NULL : lib->limit};
}
