/*
 * fma_products ROW: the products of a kernel on doubles against GMP, on digits at the very edge of
 * what form.h allows. An exponentiation meets such operands too rarely to test the overflow bounds.
 */
#ifndef OPERATIONS
#define OPERATIONS "kernels/modexp/avx512/operations.h"
#endif
#include OPERATIONS

#include "kernels/modexp/fma/divide.h"

#include <gmp.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum pattern { HIGHEST, LOWEST, ALTERNATING, RANDOM_EDGE, SPARSE, RANDOM, PATTERNS };

static gmp_randstate_t generator;
static struct modmul m;
static struct fma_form f;
static uintptr_t deepest;
static _Alignas(MODMUL_ALIGNMENT) char room[1 << 16];
static struct fma_context *const context = (void *)room;

static double *digit(vec *number, int half, int i)
{
    return (double *)number + (long)i * f.moduli + half;
}

static long pattern_digit(enum pattern pattern, int i, long limit)
{
    long sign = gmp_urandomb_ui(generator, 1) ? 1 : -1;
    switch (pattern) {
    case HIGHEST:
        return limit;
    case LOWEST:
        return -limit;
    case ALTERNATING:
        return i % 2 ? limit : -limit;
    case RANDOM_EDGE:
        return sign * (limit - (long)gmp_urandomm_ui(generator, limit / 1024));
    case SPARSE:
        return gmp_urandomb_ui(generator, 3) ? 0 : sign;
    default:
        return sign * (long)gmp_urandomm_ui(generator, limit);
    }
}

/* A normal operand. */
static void fill(vec *number, int half, enum pattern pattern)
{
    const long limit = (1L << (f.bits - 1)) + (1L << (53 - f.bits));
    for (int i = 0; i < FMA_WIDTH(f) * FMA_VECTORS(f, f.k + 1); i++)
        *digit(number, half, i) = i > f.k ? 0 : (double)pattern_digit(pattern, i, limit);
}

static void value_of(mpz_t value, vec *number, int half)
{
    mpz_t term;
    mpz_init(term);
    mpz_set_ui(value, 0);
    for (int i = FMA_WIDTH(f) * FMA_VECTORS(f, f.k + 1) - 1; i >= 0; i--) {
        mpz_set_d(term, *digit(number, half, i));
        mpz_mul_2exp(value, value, f.bits);
        mpz_add(value, value, term);
    }
    mpz_clear(term);
}

static void load_moduli(mpz_t moduli[2], enum pattern pattern)
{
    struct modexp_term terms[2];
    for (int half = 0; half < f.moduli; half++) {
        fill(context->modulus, half, pattern);
        value_of(moduli[half], context->modulus, half);
        mpz_fdiv_r_2exp(moduli[half], moduli[half], 64 * m.limbs);
        mpz_setbit(moduli[half], 0);
        mpz_setbit(moduli[half], 64 * m.limbs - 1);
        terms[half].modulus = mpz_limbs_read(moduli[half]);
    }
    m.prepare(&m, terms, NULL);
}

/* Whether r is congruent to `want`, and below `percent` per cent of the modulus in magnitude. */
static bool is_residue(vec *r, int half, const mpz_t want, const mpz_t modulus, uint64_t percent)
{
    mpz_t got, bound;
    mpz_inits(got, bound, NULL);
    value_of(got, r, half);
    bool right = mpz_congruent_p(got, want, modulus) != 0;
    mpz_mul_ui(got, got, 100);
    mpz_mul_ui(bound, modulus, percent);
    right &= mpz_cmpabs(got, bound) < 0;
    mpz_clears(got, bound, NULL);
    return right;
}

static bool powers_are_right(mpz_t moduli[2])
{
    const int k = f.k;
    mpz_t want;
    mpz_init(want);
    bool right = true;
    for (int j = 0; j < f.powers; j++) {
        vec row[FMA_MAX_VECTORS] = {0};
        for (int v = 0; v < FMA_VECTORS(f, k); v++)
            row[v] = context->powers[j * FMA_VECTORS(f, k) + v];
        mpz_ui_pow_ui(want, 1UL << f.bits, k + j);
        for (int half = 0; half < f.moduli; half++)
            right &= is_residue(row, half, want, moduli[half], 60);
    }
    mpz_clear(want);
    return right;
}

/* Checks r as the product left it, and then fully reduced. */
static bool is_product(vec *r, vec *a, vec *b, mpz_t moduli[2])
{
    mpz_t want[2], factor;
    mpz_inits(want[0], want[1], factor, NULL);
    bool right = true;
    for (int half = 0; half < f.moduli; half++) {
        value_of(want[half], a, half);
        value_of(factor, b, half);
        mpz_mul(want[half], want[half], factor);
        right &= is_residue(r, half, want[half], moduli[half], 1500UL << 47);
    }
    fma_reduce_fully(r, context, &f);
    for (int half = 0; half < f.moduli; half++)
        right &= is_residue(r, half, want[half], moduli[half], 51);
    mpz_clears(want[0], want[1], factor, NULL);
    return right;
}

/* The largest r that the bounds allow, which real products never come near. */
static bool reduces_the_largest(mpz_t moduli[2])
{
    vec x[FMA_MAX_VECTORS] = {0};
    mpz_t want[2];
    for (int half = 0; half < f.moduli; half++) {
        fill(x, half, RANDOM_EDGE);
        double top = *digit(context->modulus, half, f.k - 1);
        *digit(x, half, f.k) = (half ? -15 : 15) * trunc((top - 1) * 0x1p47 * UNIT(f));
        mpz_init(want[half]);
        value_of(want[half], x, half);
    }
    fma_reduce_fully(x, context, &f);
    bool right = true;
    for (int half = 0; half < f.moduli; half++) {
        right &= is_residue(x, half, want[half], moduli[half], 51);
        mpz_clear(want[half]);
    }
    return right;
}

static bool try_patterns(int index, mpz_t moduli[2])
{
    vec a[FMA_MAX_VECTORS], b[FMA_MAX_VECTORS];
    vec product[FMA_MAX_VECTORS], square[FMA_MAX_VECTORS];
    load_moduli(moduli, index % PATTERNS);
    for (int half = 0; half < f.moduli; half++) {
        fill(a, half, (index / PATTERNS + half) % PATTERNS);
        fill(b, half, index / PATTERNS / PATTERNS % PATTERNS);
    }
    m.multiply(&m, product, a, b);
    m.square(&m, square, a);
    return powers_are_right(moduli) && is_product(product, a, b, moduli) &&
           is_product(square, a, a, moduli) && reduces_the_largest(moduli);
}

int main(int argc, char **argv)
{
    const struct modexp_kernel *kernel = modexp_kernels[strtoul(argv[argc - 1], NULL, 10)];
    mpz_t moduli[2];
    mpz_inits(moduli[0], moduli[1], NULL);
    gmp_randinit_default(generator);
    int checked = 0;
    for (size_t count = 1; count <= 2; count++)
        for (size_t limbs = 8; kernel->arithmetic(&m, limbs, count); limbs++) {
            f = *fma_form_of(&m);
            m.context = memset(room, 0, sizeof room);
            m.deepest = &deepest;
            for (int index = 0; f.limbs == limbs && index < PATTERNS * PATTERNS * PATTERNS;
                 index++, checked++)
                if (!try_patterns(index, moduli)) {
                    fprintf(stderr, "wrong product: %zu x %zu limbs, case %d\n", count, limbs,
                            index);
                    return 1;
                }
        }
    mpz_clears(moduli[0], moduli[1], NULL);
    gmp_randclear(generator);
    printf("%d\n", checked);
    return 0;
}
