/* SHIM_INVERSE: int_bn_mod_inverse and BN_gcd on the constant-time kernels. See docs/inverse.md. */
#include <stdlib.h>
#include <string.h>

#include "counters.h"
#include "hooks/hooks.h"
#include "hooks/inverse_find.h"
#include "kernels/cpu.h"
#include "kernels/inverse.h"
#include "libcrypto/redirect.h"
#include "options.h"

enum {
    MAX_LIMBS = 16384 / 64,
    STACK_LIMBS = 704, /* enough for 2048 bits; libcrypto's async jobs have only 32 KB of stack */
};

static struct target {
    const struct libcrypto *lib;
    hidden_inverse *stock_inverse;
    int (*stock_gcd)(BIGNUM *, const BIGNUM *, const BIGNUM *, BN_CTX *);
    BIGNUM *(*bn_new)(void);
    void (*bn_free)(BIGNUM *);
    int (*set_bit)(BIGNUM *, int);
    atomic_int confirmed; /* stock_inverse has been seen to invert */
} targets[LIBCRYPTO_SLOTS];

static enum inverse_kernel kernel;

/* Room for a result, followed by the kernel's scratch. */
struct workspace {
    uint64_t *limbs;
    size_t result_limbs;
    uint64_t on_stack[STACK_LIMBS];
};

static int workspace_open(struct workspace *space, size_t result_limbs, const BIGNUM *a,
                          const BIGNUM *b)
{
    size_t total = result_limbs + inverse_scratch_limbs(kernel, a->top, b->top);
    space->result_limbs = result_limbs;
    space->limbs = total <= STACK_LIMBS ? space->on_stack : malloc(total * sizeof(uint64_t));
    return space->limbs != NULL;
}

/* The kernel has wiped its scratch. */
static void workspace_close(struct workspace *space)
{
    explicit_bzero(space->limbs, space->result_limbs * sizeof(uint64_t));
    if (space->limbs != space->on_stack)
        free(space->limbs);
}

/* r = the workspace's result, which is positive. Reveals its length, as every BIGNUM does. */
static int store_var(const struct target *target, BIGNUM *r, const struct workspace *space)
{
    int top = (int)space->result_limbs;
    while (top > 1 && space->limbs[top - 1] == 0)
        top--;
    /* No exported function only makes room, but setting the highest bit has that effect. */
    if (r->dmax < top && !target->set_bit(r, 64 * top - 1))
        return 0;
    memcpy(r->d, space->limbs, top * sizeof *r->d);
    r->top = top;
    r->neg = 0;
    return 1;
}

static int fits_kernel(const BIGNUM *x)
{
    return x->top > 0 && x->top <= MAX_LIMBS && x->d[x->top - 1] != 0;
}

/* What is left out here has no single behaviour to copy: docs/inverse.md lists the cases. */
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
    struct workspace space;
    if (!can_serve(in, a, m) || in == m || (m->top == 1 && m->d[0] == 1) ||
        !workspace_open(&space, m->top, a, m))
        return target->stock_inverse(in, a, m, ctx, no_inverse);

    BIGNUM *r = NULL;
    *no_inverse = 0;
    if (confirm_once(target, ctx)) {
        count(COUNT_INVERSE_CALLS);
        if (inverse_mod(kernel, space.limbs, a->d, a->top, a->neg != 0, m->d, m->top,
                        space.limbs + m->top))
            r = in ? in : target->bn_new();
        else
            *no_inverse = 1;
    }
    if (r && !store_var(target, r, &space)) {
        if (r != in)
            target->bn_free(r);
        r = NULL;
    }
    workspace_close(&space);
    return r;
}

static int serve_gcd(BIGNUM *r, const BIGNUM *a, const BIGNUM *b, BN_CTX *ctx)
{
    const struct target *target = redirect_context;
    struct workspace space;
    if (!can_serve(r, a, b) || !workspace_open(&space, a->top < b->top ? a->top : b->top, a, b))
        return target->stock_gcd(r, a, b, ctx);

    count(COUNT_INVERSE_CALLS);
    inverse_gcd(kernel, space.limbs, a->d, a->top, b->d, b->top, space.limbs + space.result_limbs);
    int stored = store_var(target, r, &space);
    workspace_close(&space);
    return stored;
}

/* Returns NULL, or why nothing was redirected. */
static const char *redirect_both(const struct libcrypto *lib, struct target *target)
{
    if (lib->unpatchable)
        return lib->unpatchable;
    target->lib = lib;
    target->confirmed = 0;
    target->bn_new = libcrypto_function(lib, "BN_new");
    target->bn_free = libcrypto_function(lib, "BN_free");
    target->set_bit = libcrypto_function(lib, "BN_set_bit");
    hidden_inverse *inverse = inverse_find(lib);
    if (!inverse || !target->bn_new || !target->bn_free || !target->set_bit)
        return "its modular inverse was not recognised";

    const struct redirect redirects[] = {
        {inverse, serve_inverse, (void **)&target->stock_inverse, CONTEXT_THREAD, target},
        {libcrypto_function(lib, "BN_gcd"), serve_gcd, (void **)&target->stock_gcd, CONTEXT_THREAD,
         target},
    };
    return redirect_install(lib, redirects, SHIM_COUNT_OF(redirects));
}

void inverse_attach(struct libcrypto *lib)
{
    if (option_is(OPTION_INVERSE, "off"))
        return;
    /* On Skylake-SP vector multiplies slow the signatures that follow by more than they save. */
    const unsigned features = cpu_features() & (CPU_AVX2 | CPU_SKYLAKE_SERVER);
    kernel = features == CPU_AVX2 ? INVERSE_AVX2 : INVERSE_SCALAR;
    const char *failure = redirect_both(lib, &targets[lib->slot]);
    if (failure)
        option_refuse(OPTION_INVERSE,
                      "can't take over %s (%s): %s; unset it or use a stock OpenSSL 3.x", lib->path,
                      lib->version, failure);
}
