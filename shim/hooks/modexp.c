/* SHIM_MODEXP: the two exponentiations of an RSA private operation. See docs/modexp.md. */
#include "kernels/modexp.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "counters.h"
#include "hooks/hooks.h"
#include "hooks/modexp_race.h"
#include "kernels/cpu.h"
#include "libcrypto/bignum.h"
#include "libcrypto/redirect.h"
#include "options.h"

#define OPENSSL_INFO_CPU_SETTINGS 1008
/* What libcrypto's IFMA code asks for, in CPUID leaf 7's EBX: AVX-512 F, DQ, IFMA and VL. */
#define STOCK_IFMA_FEATURES (1UL << 16 | 1UL << 17 | 1UL << 21 | 1UL << 31)
#define FIRST_VERSION_WITH_WIDE_IFMA 0x30100000UL

/* BN_mod_exp_mont_consttime_x2. We have no use for its Montgomery contexts or its BN_CTX. */
typedef int exp_x2(BIGNUM *r1, const BIGNUM *a1, const BIGNUM *p1, const BIGNUM *m1, void *mont1,
                   BIGNUM *r2, const BIGNUM *a2, const BIGNUM *p2, const BIGNUM *m2, void *mont2,
                   void *ctx);

static struct state {
    exp_x2 *stock;
    int (*set_bit)(BIGNUM *, int);
    const char *(*info)(int);
    unsigned long version;
    bool forced;
    struct modexp_race races[MODEXP_MAX_LIMBS + 1]; /* by length */
} states[LIBCRYPTO_SLOTS];

struct operands {
    BIGNUM *result;
    const BIGNUM *base, *exponent, *modulus;
};

/* Our copy of one half, padded to the modulus's length. The result overwrites the base. */
struct padded {
    uint64_t base[MODEXP_MAX_LIMBS];
    uint64_t exponent[MODEXP_MAX_LIMBS];
};

static bool fits(const BIGNUM *x, int limbs)
{
    return !x->neg && x->top <= limbs;
}

/* Branches on the modulus's lowest and highest bit, which its being an RSA prime of this size
 * gives away already. */
static bool half_is_served(const struct operands *half, int limbs)
{
    const BIGNUM *m = half->modulus;
    return fits(half->base, limbs) && fits(half->exponent, limbs) && !m->neg && m->top == limbs &&
           (m->d[0] & m->d[limbs - 1] >> 63);
}

static bool overwrites(const struct operands *half, const struct operands *other)
{
    const BIGNUM *r = half->result;
    return r == other->result || r == other->base || r == other->exponent || r == other->modulus;
}

/* When one half overwrites the other, the outcome depends on libcrypto's order of work. */
static bool is_served(const struct operands call[2], int limbs)
{
    return modexp_supports((size_t)limbs) && half_is_served(&call[0], limbs) &&
           half_is_served(&call[1], limbs) && !overwrites(&call[0], &call[1]) &&
           !overwrites(&call[1], &call[0]);
}

/* Asks libcrypto and not the CPU, because OPENSSL_ia32cap may hide features from it. The answer
 * reads "OPENSSL_ia32cap=0x...:0x...", with leaf 7 after the first colon. */
static bool stock_uses_ifma(const struct state *state, int limbs)
{
    if (limbs != 16 && state->version < FIRST_VERSION_WITH_WIDE_IFMA)
        return false;
    const char *settings = state->info ? state->info(OPENSSL_INFO_CPU_SETTINGS) : NULL;
    const char *colon = settings ? strchr(settings, ':') : NULL;
    return colon && (strtoull(colon + 1, NULL, 16) & STOCK_IFMA_FEATURES) == STOCK_IFMA_FEATURES;
}

static struct race_turn choose(struct state *state, const struct operands call[2], int limbs)
{
    if (!is_served(call, limbs))
        return (struct race_turn){.kernel = false};
    if (state->forced)
        return (struct race_turn){.kernel = true};
    if (stock_uses_ifma(state, limbs))
        return (struct race_turn){.kernel = false};
    return modexp_race_next(&state->races[limbs]);
}

static void pad(uint64_t *r, const BIGNUM *x, int limbs)
{
    for (int i = 0; i < limbs; i++)
        r[i] = i < x->top ? x->d[i] : 0;
}

/* Returns 0, with libcrypto's error queued, if r cannot grow. */
static int store(const struct state *state, BIGNUM *r, const uint64_t *value, int limbs)
{
    if (r->dmax < limbs && !state->set_bit(r, 64 * limbs - 1))
        return 0;
    uint64_t seen = 0;
    int top = 0;
    for (int i = limbs - 1; i >= 0; i--) {
        r->d[i] = value[i];
        seen |= value[i];
        top += (int)((seen | -seen) >> 63);
    }
    r->top = top;
    r->neg = 0;
    return 1;
}

/* Returns what libcrypto would, or -1 if there is no memory and nothing was done. */
static int run_kernel(const struct state *state, const struct operands call[2], int limbs)
{
    struct padded *copies = malloc(2 * sizeof *copies + modexp_scratch_bytes((size_t)limbs));
    if (!copies)
        return -1;
    struct modexp_half halves[2];
    for (int i = 0; i < 2; i++) {
        pad(copies[i].base, call[i].base, limbs);
        pad(copies[i].exponent, call[i].exponent, limbs);
        halves[i] = (struct modexp_half){copies[i].base, copies[i].base, copies[i].exponent,
                                         call[i].modulus->d};
    }
    modexp_x2_avx512(halves, (size_t)limbs, 64 * (size_t)limbs, copies + 2);
    count(COUNT_MODEXP_CALLS);

    int stored = store(state, call[0].result, halves[0].result, limbs) &&
                 store(state, call[1].result, halves[1].result, limbs);
    explicit_bzero(copies, 2 * sizeof *copies);
    free(copies);
    return stored;
}

static uint64_t thread_ns(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static int hook(BIGNUM *r1, const BIGNUM *a1, const BIGNUM *p1, const BIGNUM *m1, void *mont1,
                BIGNUM *r2, const BIGNUM *a2, const BIGNUM *p2, const BIGNUM *m2, void *mont2,
                void *ctx)
{
    struct state *state = redirect_context;
    const struct operands call[2] = {{r1, a1, p1, m1}, {r2, a2, p2, m2}};
    const int limbs = m1->top;
    const struct race_turn turn = choose(state, call, limbs);
    const uint64_t start = turn.timed ? thread_ns() : 0;

    int outcome = turn.kernel ? run_kernel(state, call, limbs) : -1;
    if (outcome < 0)
        outcome = state->stock(r1, a1, p1, m1, mont1, r2, a2, p2, m2, mont2, ctx);
    if (turn.timed && outcome)
        modexp_race_record(&state->races[limbs], turn.kernel, thread_ns() - start);
    return outcome;
}

/* NULL, or why the library cannot be served. */
static const char *install(struct libcrypto *lib, struct state *state)
{
    if (lib->unpatchable)
        return lib->unpatchable;
    state->set_bit = libcrypto_function(lib, "BN_set_bit");
    state->info = libcrypto_function(lib, "OPENSSL_info");
    const struct redirect redirect = {
        .target = libcrypto_function(lib, "BN_mod_exp_mont_consttime_x2"),
        .replacement = (void *)hook,
        .original = (void **)&state->stock,
        .passing = CONTEXT_THREAD,
        .context = state,
    };
    if (!redirect.target || !state->set_bit)
        return "it lacks BN_mod_exp_mont_consttime_x2 or BN_set_bit";
    return redirect_install(lib, &redirect, 1);
}

void modexp_attach(struct libcrypto *lib)
{
    if (option_is(OPTION_MODEXP, "off"))
        return;
    struct state *state = &states[lib->slot];
    *state =
        (struct state){.version = lib->version_num, .forced = option_is(OPTION_MODEXP, "avx512")};
    if (!(cpu_features() & CPU_AVX512)) {
        if (state->forced)
            option_refuse(OPTION_MODEXP,
                          "this CPU or operating system lacks AVX-512; use auto or off");
        return;
    }
    const char *obstacle = install(lib, state);
    if (obstacle && state->forced)
        option_refuse(OPTION_MODEXP, "cannot take over in %s: %s; use auto or off", lib->path,
                      obstacle);
}
