/*
 * Traces add and sub in the preloaded shim. Usage: trace_addsub WHAT LIMBS..., where WHAT is a
 * kernel's name, `exported` or `redirected` for the hooks, `paths`, `vector` or `unflagged`.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/addsub/addsub.h"
#include "libcrypto/bignum.h"
#include "trace.h"

typedef int bn_fn(BIGNUM *r, const BIGNUM *a, const BIGNUM *b);

/* The two ways in have a copy of the code each: our exports, and jumps out of libcrypto's own. */
static void *library = RTLD_DEFAULT;

enum { MAX_LIMBS = 1024 };
enum secret { ZEROS, RIPPLE, ONES, BORROW, EDGES, RANDOM, SECRETS };

static _Alignas(64) uint64_t r[MAX_LIMBS], a[MAX_LIMBS], b[MAX_LIMBS], gap[MAX_LIMBS];

static uint64_t random_limb(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return state ^ state >> 29;
}

/* No carry; one through every limb; one out of every limb; a borrow through all; and mixtures. */
static void fill(uint64_t *x, uint64_t *y, size_t n, enum secret secret)
{
    for (size_t i = 0; i < n; i++) {
        const uint64_t limbs[SECRETS][2] = {
            [ZEROS] = {0, 0},
            [RIPPLE] = {UINT64_MAX, i == 0},
            [ONES] = {UINT64_MAX, UINT64_MAX},
            [BORROW] = {0, i == 0},
            [EDGES] = {(random_limb() >> 62) - 2, (random_limb() >> 62) - 2},
            [RANDOM] = {random_limb(), random_limb()},
        };
        x[i] = limbs[secret][0];
        y[i] = limbs[secret][1];
    }
}

static void trace_kernel(const struct addsub_kernel *kernel, size_t n)
{
    size_t offset = n % 2; /* aligned results and others */
    for (int op = ADDSUB_ADD; op <= ADDSUB_SUB; op++) {
        trace_case("%s limbs[%d], %zu limbs", kernel->name, op, n);
        for (int secret = 0; secret < SECRETS; secret++) {
            fill(a, b, n, secret);
            TRACE(kernel->limbs[op](r + offset, a, b, n));
        }
        trace_case("%s carry[%d], %zu limbs", kernel->name, op, n);
        for (int secret = ONES; secret < SECRETS; secret++) {
            fill(a, b, n, secret);
            TRACE(kernel->carry[op](r + offset, a, secret != EDGES, n));
        }
    }
}

static const struct addsub_kernel *kernel_named(const char *name)
{
    const struct addsub_kernel *const *kernel = trace_symbol("addsub_kernels");
    while (strcmp((*kernel)->name, name) != 0)
        kernel++;
    return *kernel;
}

/* A flagged operand is read up to its allocated size, so only a result has much to spare. */
static BIGNUM number(uint64_t *limbs, int top, int flags)
{
    return (BIGNUM){limbs, top, top ? top + 2 : MAX_LIMBS, 0, flags | BN_FLG_STATIC_DATA};
}

/* The carry out of the top limb varies too: it sets the length without a branch. */
static void trace_sum(const char *name, int na, int nb, int in_place)
{
    bn_fn *call = dlsym(library, name);
    trace_case("%s, %d and %d limbs%s", name, na, nb, in_place ? ", in place" : "");
    for (int secret = RIPPLE; secret < SECRETS; secret++) {
        fill(a, b, na, secret);
        a[na - 1] |= 1;
        b[nb - 1] |= 1;
        BIGNUM x = number(a, na, 0), y = number(b, nb, 0), z = number(r, 0, 0);
        y.neg = strcmp(name, "BN_sub") == 0;
        TRACE(call(in_place ? &x : &z, &x, &y));
    }
}

/*
 * The difference's sign and length are public, so a = b + gap with a gap of `length` limbs.
 * Where a and b first differ is secret: it depends on how far that sum carries.
 */
static void trace_difference(const char *name, int na, int nb, int length, int flags)
{
    bn_fn *call = dlsym(library, name);
    trace_case("%s, %d and %d limbs, leaving %d", name, na, nb, length);
    for (int secret = RIPPLE; secret < SECRETS; secret++) {
        memset(b, 0, sizeof b);
        memset(gap, 0, sizeof gap);
        fill(b, a, nb, secret);
        fill(a, gap, length, secret);
        b[nb - 1] = b[nb - 1] >> 2 | 1;
        gap[length - 1] = gap[length - 1] >> 2 | 1;
        unsigned __int128 sum = 0;
        for (int i = 0; i < na; i++) {
            sum = (sum >> 64) + b[i] + gap[i];
            a[i] = (uint64_t)sum;
        }
        BIGNUM x = number(a, na, flags), y = number(b, nb, flags), z = number(r, 0, 0);
        y.neg = strcmp(name, "BN_add") == 0;
        TRACE(call(&z, &x, &y));
    }
}

/* One call of each kind reaches the code that a length has to itself. */
static void trace_paths(int n)
{
    uint64_t (*words[])(uint64_t *, const uint64_t *, const uint64_t *,
                        int) = {trace_symbol("add_words"), trace_symbol("sub_words")};
    trace_sum("BN_add", n, n, 0);
    trace_difference("BN_usub", n, n, n, 0);
    for (int op = ADDSUB_ADD; op <= ADDSUB_SUB; op++) {
        trace_case("word loop %d, %d limbs", op, n);
        for (int secret = 0; secret < SECRETS; secret++) {
            fill(a, b, n, secret);
            TRACE(words[op](r, a, b, n));
        }
    }
}

static void trace_hooks(int n)
{
    trace_paths(n);
    trace_sum("BN_add", 2 * n, n, 1);
    trace_sum("BN_sub", n, n, 0);
    trace_sum("BN_uadd", n, n, 1);
    trace_difference("BN_add", n, n, n, BN_FLG_CONSTTIME);
    trace_difference("BN_sub", 2 * n, n, 2 * n, 0);
    trace_difference("BN_sub", n, n, (n + 1) / 2, BN_FLG_CONSTTIME);
}

/* The lengths of both parts of an unequal call are n, to take the same turns. */
static void trace_vector_paths(int n)
{
    for (int longer = n; longer <= 2 * n; longer += n) {
        trace_sum("BN_add", longer, n, 0);
        trace_difference("BN_usub", longer, n, longer, 0);
    }
}

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        int n = (int)strtol(argv[i], NULL, 10);
        if (strcmp(argv[1], "redirected") == 0)
            library = dlopen("libcrypto.so.3", RTLD_NOW);
        if (strcmp(argv[1], "exported") == 0 || strcmp(argv[1], "redirected") == 0)
            trace_hooks(n);
        else if (strcmp(argv[1], "paths") == 0)
            trace_paths(n);
        else if (strcmp(argv[1], "vector") == 0)
            trace_vector_paths(n);
        else if (strcmp(argv[1], "unflagged") == 0)
            trace_difference("BN_sub", n, n, n / 2, 0);
        else
            trace_kernel(kernel_named(argv[1]), n);
    }
    return EXIT_SUCCESS;
}
