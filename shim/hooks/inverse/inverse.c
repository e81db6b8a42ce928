/*
 * SHIM_INVERSE: int_bn_mod_inverse and BN_gcd on the constant-time kernels.
 *
 * Blinding and BN_mod_inverse both call the former, so BN_mod_inverse and its errors stay
 * libcrypto's own. One thing differs from stock, whose BN_gcd may swap BN_FLG_CONSTTIME out of its
 * result: here the result keeps it. docs/algorithms.md derives the kernels.
 */
#include <stdatomic.h>

#include "hooks/choice.h"
#include "hooks/family.h"
#include "hooks/inverse/find.h"
#include "hooks/inverse/remainder.h"
#include "kernels/inverse/inverse.h"
#include "libcrypto/numbers.h"
#include "libcrypto/redirect.h"
#include "options.h"
#include "report/count.h"

enum { MAX_LIMBS = 16384 / 64 };

static struct target {
    const struct libcrypto *lib;
    const struct inverse_kernel *kernel;
    hidden_inverse *stock_inverse;
    int (*stock_gcd)(BIGNUM *, const BIGNUM *, const BIGNUM *, BN_CTX *);
    BIGNUM *(*bn_new)(void);
    void (*bn_free)(BIGNUM *);
    struct numbers numbers;
    struct kernel_use use;
    atomic_int confirmed; /* stock_inverse has been seen to invert */
} targets[LIBCRYPTO_SLOTS];

/* Room for a result, followed by the kernel's scratch. */
static bool open_room(const struct target *target, struct room *room, size_t result_limbs,
                      const BIGNUM *a, const BIGNUM *b)
{
    const size_t limbs = result_limbs + inverse_scratch_limbs(target->kernel, a->top, b->top);
    return numbers_open(&target->numbers, room, limbs * sizeof(uint64_t), a->flags | b->flags);
}

static int fits_kernel(const BIGNUM *x)
{
    return x->top > 0 && x->top <= MAX_LIMBS && x->d[x->top - 1] != 0;
}

/*
 * Longer operands are beyond the tested range, and for 0 the answer is immediate. With a zero top
 * limb, a static result or a result that is the modulus, stock's outcome depends on its internals,
 * so there is no single behaviour to copy.
 */
static int can_serve(const BIGNUM *r, const BIGNUM *a, const BIGNUM *b)
{
    return fits_kernel(a) && fits_kernel(b) && !(r && r->flags & BN_FLG_STATIC_DATA);
}

/* Returns 0 if libcrypto ran out of memory, in which case it has queued the error. */
static int confirm_once(struct target *target, BN_CTX *ctx)
{
    if (atomic_load_explicit(&target->confirmed, memory_order_relaxed))
        return 1;
    enum inverse_verdict verdict = inverse_confirm(target->stock_inverse, ctx);
    if (verdict == INVERSE_WRONG)
        option_refuse(OPTION_INVERSE, "what was taken for the inverse in %s is not one; unset it",
                      target->lib->path);
    if (verdict == INVERSE_RIGHT)
        target->confirmed = 1;
    return verdict == INVERSE_RIGHT;
}

static BIGNUM *serve_inverse(BIGNUM *in, const BIGNUM *a, const BIGNUM *m, BN_CTX *ctx,
                             int *no_inverse)
{
    struct target *target = redirect_context;
    struct room space;
    const size_t limbs = (size_t)m->top;
    if (!can_serve(in, a, m) || in == m || (m->top == 1 && m->d[0] == 1) ||
        !open_room(target, &space, limbs, a, m))
        return target->stock_inverse(in, a, m, ctx, no_inverse);

    BIGNUM *r = NULL;
    *no_inverse = 0;
    if (confirm_once(target, ctx)) {
        count_always(COUNT_INVERSE_CALLS);
        if (inverse_mod(target->kernel, space.limbs, a->d, a->top, a->neg != 0, m->d, m->top,
                        space.limbs + m->top))
            r = in ? in : target->bn_new();
        else
            *no_inverse = 1;
    }
    if (r && !numbers_store(&target->numbers, r, space.limbs, limbs)) {
        if (r != in)
            target->bn_free(r);
        r = NULL;
    }
    numbers_close(&target->numbers, &space, limbs);
    return r;
}

static int serve_gcd(BIGNUM *r, const BIGNUM *a, const BIGNUM *b, BN_CTX *ctx)
{
    const struct target *target = redirect_context;
    struct room space;
    const size_t limbs = (size_t)(a->top < b->top ? a->top : b->top);
    if (!can_serve(r, a, b) || !open_room(target, &space, limbs, a, b))
        return target->stock_gcd(r, a, b, ctx);

    count_always(COUNT_INVERSE_CALLS);
    inverse_gcd(target->kernel, space.limbs, a->d, a->top, b->d, b->top, space.limbs + limbs);
    int stored = numbers_store(&target->numbers, r, space.limbs, limbs);
    numbers_close(&target->numbers, &space, limbs);
    return stored;
}

/* Each of these two returns NULL, or why its function was not redirected. */
static const char *redirect_gcd(const struct libcrypto *lib, struct target *target)
{
    const char *obstacle = numbers_bind(&target->numbers, lib);
    if (obstacle)
        return obstacle;
    target->lib = lib;
    target->confirmed = 0;
    target->bn_new = libcrypto_function(lib, "BN_new");
    target->bn_free = libcrypto_function(lib, "BN_free");
    if (!target->bn_new || !target->bn_free)
        return "it lacks BN_new or BN_free";
    const struct redirect both[] = {
        {libcrypto_function(lib, "BN_gcd"), serve_gcd, (void **)&target->stock_gcd, CONTEXT_THREAD,
         target},
        {libcrypto_function(lib, "BN_mod_word"), remainder_serve, NULL, CONTEXT_NONE, NULL},
    };
    /* The second is no reason to refuse a library: its count shows that it was left out. */
    return redirect_install(lib, both, 2) ? redirect_install(lib, both, 1) : NULL;
}

static const char *redirect_inverse(const struct libcrypto *lib, struct target *target)
{
    const struct redirect inverse = {inverse_find(lib), serve_inverse,
                                     (void **)&target->stock_inverse, CONTEXT_THREAD, target};
    return inverse.target ? redirect_install(lib, &inverse, 1)
                          : "its modular inverse was not recognised";
}

void inverse_attach(struct libcrypto *lib)
{
    if (option_is(OPTION_INVERSE, "off"))
        return;
    const int row = choice_forced(FAMILY_INVERSE);
    struct target *target = &targets[lib->slot];
    target->kernel = row < 0 ? inverse_kernel_auto(choice_features(lib)) : inverse_kernels[row];
    /* Unless it is forced, the kernel may serve the GCD alone, and the report then says why. */
    const char *no_gcd = redirect_gcd(lib, target);
    const char *failure = no_gcd ? no_gcd : redirect_inverse(lib, target);
    target->use = (struct kernel_use){no_gcd ? NULL : target->kernel->name, failure};
    if (failure && option_given(OPTION_INVERSE))
        option_refuse(OPTION_INVERSE,
                      "can't take over %s (%s): %s; unset it or use a stock OpenSSL 3 or 4",
                      lib->path, lib->version, failure);
}

struct kernel_use inverse_use(const struct libcrypto *lib)
{
    return targets[lib->slot].use;
}
