/* Traces the preloaded shim: `modexp_trace products`, or `modexp_trace kernel|hook LIMBS`. */
#include <stdlib.h>
#include <string.h>

#include "kernels/modexp.h"
#include "kernels/modmul.h"
#include "libcrypto/bignum.h"
#include "trace.h"

int BN_mod_exp_mont_consttime_x2(BIGNUM *, const BIGNUM *, const BIGNUM *, const BIGNUM *, void *,
                                 BIGNUM *, const BIGNUM *, const BIGNUM *, const BIGNUM *, void *,
                                 void *);

enum secret { RANDOM, ZEROS, ONES, SECRETS };
enum { BASE, EXPONENT, MODULUS, ROLES };
/* A short first window and a full one: more bits would only repeat the same instructions. */
enum { EXPONENT_BITS = 7 };

static uint64_t numbers[2][ROLES][MODEXP_MAX_LIMBS];

static uint64_t limb_of(enum secret secret)
{
    static unsigned seed = 1;
    if (secret == RANDOM)
        return (uint64_t)rand_r(&seed) * 0x9e3779b97f4a7c15;
    return secret == ONES ? UINT64_MAX : 0;
}

static void fill(size_t limbs, enum secret secret)
{
    for (int half = 0; half < 2; half++) {
        for (int role = 0; role < ROLES; role++)
            for (size_t i = 0; i < limbs; i++)
                numbers[half][role][i] = limb_of(secret);
        numbers[half][MODULUS][0] |= 1;
        numbers[half][MODULUS][limbs - 1] |= UINT64_C(1) << 63;
    }
}

static void fill_digits(void *digits, size_t bytes, enum secret secret)
{
    for (size_t i = 0; i < bytes / sizeof(double); i++)
        ((double *)digits)[i] = (double)((int64_t)limb_of(secret) >> 20);
}

static void trace_products(size_t limbs)
{
    static struct modmul_context context;
    static vec a[MODMUL_MAX_VECTORS], b[MODMUL_MAX_VECTORS];
    static vec powers[MODMUL_MAX_DIGITS * MODMUL_MAX_VECTORS];
    __typeof__(modmul_shape_for) *shape_for = trace_symbol("modmul_shape_for");
    const struct modmul_shape *shape = shape_for(limbs);
    for (int step = 0; step < 2; step++) {
        trace_case("step %d, %zu limbs", step, limbs);
        for (int secret = 0; secret < SECRETS; secret++) {
            fill_digits(&context, sizeof context, secret);
            fill_digits(a, sizeof a, secret);
            fill_digits(b, sizeof b, secret);
            fill_digits(powers, sizeof powers, secret);
            context.powers = powers;
            if (step == 0)
                TRACE(shape->square(a, a, &context));
            else
                TRACE(shape->multiply(a, a, b, &context));
        }
    }
}

static void trace_kernel(size_t limbs)
{
    __typeof__(modexp_x2_avx512) *kernel = trace_symbol("modexp_x2_avx512");
    __typeof__(modexp_scratch_bytes) *scratch_bytes = trace_symbol("modexp_scratch_bytes");
    void *scratch = malloc(scratch_bytes(limbs));
    struct modexp_half halves[2];
    for (int i = 0; i < 2; i++)
        halves[i] = (struct modexp_half){numbers[i][BASE], numbers[i][BASE], numbers[i][EXPONENT],
                                         numbers[i][MODULUS]};
    trace_case("kernel, %zu limbs", limbs);
    for (int secret = 0; secret < SECRETS; secret++) {
        fill(limbs, secret);
        TRACE(kernel(halves, limbs, EXPONENT_BITS, scratch));
    }
    free(scratch);
}

/* Untrimmed operands that alias the results, as RSA passes them. */
static void trace_hook(size_t limbs)
{
    trace_case("hook, %zu limbs", limbs);
    /* The untraced first turn leaves malloc in the state that later ones find it in. */
    for (int turn = 0; turn < 3; turn++) {
        fill(limbs, turn == 2 ? ZEROS : RANDOM);
        BIGNUM x[2][ROLES];
        for (int half = 0; half < 2; half++)
            for (int role = 0; role < ROLES; role++)
                x[half][role] =
                    (BIGNUM){numbers[half][role], (int)limbs, (int)limbs, 0, BN_FLG_STATIC_DATA};
        if (turn > 0)
            trace_start();
        BN_mod_exp_mont_consttime_x2(&x[0][BASE], &x[0][BASE], &x[0][EXPONENT], &x[0][MODULUS],
                                     NULL, &x[1][BASE], &x[1][BASE], &x[1][EXPONENT],
                                     &x[1][MODULUS], NULL, NULL);
        if (turn > 0)
            trace_stop();
    }
}

int main(int argc, char **argv)
{
    if (argc == 2)
        for (size_t limbs = 16; limbs <= MODEXP_MAX_LIMBS; limbs += 8)
            trace_products(limbs);
    else if (argc == 3)
        (strcmp(argv[1], "hook") == 0 ? trace_hook : trace_kernel)(strtoul(argv[2], NULL, 10));
    else
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
