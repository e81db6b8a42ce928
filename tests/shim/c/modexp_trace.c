/* Traces the preloaded shim: `modexp_trace WHAT ROW LIMBS...`. WHAT is products, hooks, windows, or
 * a letter for each job to trace, and - for each not to. A capital gives the job R^2. */
#include <ctype.h>
#include <openssl/bn.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/modexp/modmul.h"
#include "random.h"
#include "trace.h"

enum secret { RANDOM, ZEROS, ONES, SECRETS };
enum { BASE, EXPONENT, MODULUS, SQUARE, ROLES };

static const struct modexp_kernel *kernel;
static uint64_t numbers[2][ROLES][MODEXP_MAX_LIMBS];
static _Alignas(MODMUL_ALIGNMENT) uint64_t scratch[1 << 15];

static void fill_words(uint64_t *words, size_t count, enum secret secret)
{
    for (size_t i = 0; i < count; i++)
        words[i] = secret == RANDOM ? random_word() : secret == ONES ? UINT64_MAX : 0;
}

/* With zeros, the modulus has a single bit in its top limb. */
static void fill(size_t limbs, enum secret secret)
{
    for (int i = 0; i < 2; i++) {
        for (int role = 0; role < ROLES; role++)
            fill_words(numbers[i][role], limbs, secret);
        numbers[i][MODULUS][0] |= 1;
        numbers[i][MODULUS][limbs - 1] |= 1;
    }
}

/* Any bits will do for digits: nothing may depend on them. */
static void trace_products(size_t limbs, size_t moduli)
{
    struct modmul m;
    struct modmul one;
    if (!kernel->arithmetic(&m, limbs, moduli))
        return;
    if (moduli == 2 && limbs > 8 && kernel->arithmetic(&one, limbs, 1) && one.square == m.square)
        return; /* the same instructions twice */
    uintptr_t deepest = 0;
    m.context = scratch;
    m.deepest = &deepest;
    char *a = (char *)scratch + m.context_bytes, *b = a + m.number_bytes;
    for (int square = 0; square < 2; square++) {
        trace_case("%s, %zu x %zu limbs", square ? "square" : "product", moduli, limbs);
        for (int secret = RANDOM; secret <= ZEROS; secret++) {
            fill_words(scratch, sizeof scratch / sizeof *scratch, secret);
            if (square)
                TRACE(m.square(&m, a, a));
            else
                TRACE(m.multiply(&m, a, a, b));
        }
    }
    if (!m.step)
        return;
    trace_case("step, %zu x %zu limbs", moduli, limbs);
    for (int secret = RANDOM; secret <= ZEROS; secret++) {
        const uint64_t wanted[2] = {secret == RANDOM ? 31 : 0, secret == RANDOM ? 10 : 0};
        fill_words(scratch, sizeof scratch / sizeof *scratch, secret);
        TRACE(m.step(&m, a, b, b + m.number_bytes, wanted));
    }
}

static void trace_lone_product(size_t limbs)
{
    const struct modexp_product *product = kernel->product;
    if (!product || limbs < product->shortest || limbs > product->longest)
        return;
    trace_case("lone product, %zu limbs", limbs);
    for (int secret = 0; secret < SECRETS; secret++) {
        fill(limbs, secret);
        uint64_t *a = numbers[0][BASE];
        TRACE(product->run(a, a, numbers[1][BASE], numbers[0][MODULUS], limbs));
    }
}

/* A short first window and a full one: more bits would only repeat the same instructions. */
static void trace_job(enum modexp_job job, size_t limbs, size_t bits, bool given_square)
{
    __typeof__(modexp_run) *run = trace_symbol("modexp_run");
    struct modexp_task task = {.job = job, .limbs = limbs, .exponent_bits = bits};
    for (int i = 0; i < 2; i++)
        task.term[i] =
            (struct modexp_term){numbers[i][BASE], numbers[i][BASE], numbers[i][EXPONENT],
                                 numbers[i][MODULUS], given_square ? numbers[i][SQUARE] : NULL};
    trace_case("job %d, %zu limbs, %zu bits", job, limbs, bits);
    for (int secret = 0; secret < SECRETS; secret++) {
        fill(limbs, secret);
        if (job == MODEXP_PUBLIC)
            numbers[0][EXPONENT][0] = 7;
        TRACE(run(kernel, &task, scratch));
    }
}

/* What each entry point reveals besides: lengths, which are kept the same. */
static void trace_hooks(size_t limbs)
{
    BN_CTX *ctx = BN_CTX_new();
    BN_MONT_CTX *mont = BN_MONT_CTX_new();
    BIGNUM *r = BN_new(), *s = BN_new(), *a = BN_new(), *p = BN_new(), *m = BN_new();
    for (int entry = 0; entry < 4; entry++) {
        trace_case("entry %d, %zu limbs", entry, limbs);
        /* The untraced first turn leaves malloc in the state that later ones find it in. */
        for (int turn = 0; turn < 3; turn++) {
            fill(limbs, RANDOM);
            BN_lebin2bn((void *)numbers[0][BASE], 8 * (int)limbs, a);
            BN_lebin2bn((void *)numbers[0][MODULUS], 8 * (int)limbs, m);
            BN_set_word(p, entry >= 2 ? 7 : turn == 1 ? 1 : random_word());
            BN_MONT_CTX_set(mont, m, ctx);
            if (turn > 0)
                trace_start();
            if (entry == 0)
                BN_mod_exp_mont_consttime_x2(r, a, p, m, mont, s, a, p, m, mont, ctx);
            else if (entry == 1)
                BN_mod_exp_mont_consttime(r, a, p, m, ctx, NULL);
            else if (entry == 2)
                BN_mod_exp_mont(r, a, p, m, ctx, mont);
            else
                BN_mod_exp2_mont(r, a, p, a, p, m, ctx, mont);
            if (turn > 0)
                trace_stop();
        }
    }
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return EXIT_FAILURE;
    ((unsigned (*)(void))trace_symbol("cpu_features"))(); /* only the first call asks the CPU */
    kernel = ((const struct modexp_kernel *const *)trace_symbol(
        "modexp_kernels"))[strtoul(argv[2], NULL, 10)];
    for (int i = 3; i < argc; i++) {
        const size_t limbs = strtoul(argv[i], NULL, 10);
        if (strcmp(argv[1], "products") == 0) {
            trace_products(limbs, 1);
            trace_products(limbs, 2);
            trace_lone_product(limbs);
        } else if (strcmp(argv[1], "hooks") == 0) {
            trace_hooks(limbs);
        } else if (strcmp(argv[1], "windows") == 0) {
            trace_job(MODEXP_SINGLE, limbs, 97, false);
            trace_job(MODEXP_SINGLE, limbs, 513, false);
        } else {
            for (enum modexp_job job = 0; job < MODEXP_JOBS; job++)
                if (argv[1][job] != '-')
                    trace_job(job, limbs, 4, isupper(argv[1][job]));
        }
    }
    return EXIT_SUCCESS;
}
