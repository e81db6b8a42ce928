/* Traces the inverse and the GCD in the preloaded shim: `inverse_trace hooks|ROW`. */
#include <openssl/bn.h>
#include <stdlib.h>
#include <string.h>

#include "compiler.h"
#include "kernels/inverse/inverse.h"
#include "trace.h"

enum { MAX_LIMBS = 8, SCRATCH_LIMBS = 512 };
enum secret { ZEROS, ONES, POWERS_OF_TWO, EVEN_MODULUS, ODD_MODULUS, SECRETS };

static uint64_t r[MAX_LIMBS], a[MAX_LIMBS], m[MAX_LIMBS], scratch[SCRATCH_LIMBS];

static uint64_t random_limb(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state ^ state >> 29;
}

/* Outside the contract; the largest quotient digits; shared twos or a = 1; and either parity. */
static void fill(uint64_t *x, size_t n, enum secret secret, int is_modulus)
{
    for (size_t i = 0; i < n; i++)
        x[i] = secret == ONES ? UINT64_MAX : secret >= EVEN_MODULUS ? random_limb() : 0;
    if (secret == POWERS_OF_TWO)
        x[n - 1] = is_modulus ? 32 : 1;
    if (secret >= EVEN_MODULUS)
        x[0] = (x[0] & ~(uint64_t)1) | (is_modulus == (secret == ODD_MODULUS));
}

static void trace_kernel(const struct inverse_kernel *kernel, size_t na, size_t nm)
{
    __typeof__(inverse_mod) *invert = trace_symbol("inverse_mod");
    __typeof__(inverse_gcd) *gcd = trace_symbol("inverse_gcd");
    for (int is_gcd = 0; is_gcd < 2; is_gcd++) {
        trace_case("%s, %zu and %zu limbs", is_gcd ? "gcd" : "inverse", na, nm);
        /* Single-stepping is slow, so long operands get only the later secrets. */
        for (int secret = nm > 4 ? POWERS_OF_TWO : ZEROS; secret < SECRETS; secret++) {
            fill(a, na, secret, 0);
            fill(m, nm, secret, 1);
            if (is_gcd)
                TRACE(gcd(kernel, r, a, na, m, nm, scratch));
            else
                TRACE(invert(kernel, r, a, na, secret & 1, m, nm, scratch));
        }
    }
}

/* The wrappers reveal whether there is an inverse and how long the result is: keep both fixed. */
static void trace_hooks(int na, int nm)
{
    BN_CTX *ctx = BN_CTX_new();
    BIGNUM *x = BN_new(), *modulus = BN_new(), *result = BN_new();
    for (int is_gcd = 0; is_gcd < 2; is_gcd++) {
        trace_case("%s, %d and %d limbs", is_gcd ? "BN_gcd" : "BN_mod_inverse", na, nm);
        for (int secret = 0; secret < 4; secret++) {
            do {
                fill(a, na, EVEN_MODULUS + secret % 2, 0);
                fill(m, nm, EVEN_MODULUS + secret % 2, 1);
                BN_lebin2bn((const unsigned char *)a, 8 * na, x);
                BN_lebin2bn((const unsigned char *)m, 8 * nm, modulus);
                BN_set_negative(x, secret / 2);
            } while (!BN_mod_inverse(result, x, modulus, ctx));
            BN_gcd(result, x, modulus, ctx); /* malloc is in the same state from now on */
            if (is_gcd)
                TRACE(BN_gcd(result, x, modulus, ctx));
            else
                TRACE(BN_mod_inverse(result, x, modulus, ctx));
        }
    }
    BN_free(x);
    BN_free(modulus);
    BN_free(result);
    BN_CTX_free(ctx);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_FAILURE;
    if (strcmp(argv[1], "hooks") == 0) {
        trace_hooks(1, 1);
        trace_hooks(1, 3);
        return EXIT_SUCCESS;
    }
    ((unsigned (*)(void))trace_symbol("cpu_features"))(); /* only the first call asks the CPU */
    const struct inverse_kernel *const *kernels = trace_symbol("inverse_kernels");
    const struct inverse_kernel *kernel = kernels[strtoul(argv[1], NULL, 10)];
    if (kernel->shortest > 1) {
        trace_kernel(kernel, 7, 7); /* the shortest that puts columns between the steps */
    } else {
        static const size_t lengths[][2] = {{3, 1}, {1, 3}, {2, 3}};
        for (size_t i = 0; i < SHIM_COUNT_OF(lengths); i++)
            trace_kernel(kernel, lengths[i][0], lengths[i][1]);
    }
    return EXIT_SUCCESS;
}
