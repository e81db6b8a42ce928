/* Single modular products against GMP, on digits at the very edge of what modmul.h allows.
 * An exponentiation meets such operands too rarely to test the overflow bounds. */
#include "kernels/modmul.h"
#include "kernels/modmul_limbs.h"

#include <gmp.h>
#include <stdio.h>
#include <stdlib.h>

enum pattern { HIGHEST, LOWEST, ALTERNATING, RANDOM_EDGE, SPARSE, RANDOM, PATTERNS };

static gmp_randstate_t generator;
static struct modmul_context context;
static vec powers[MODMUL_MAX_DIGITS * MODMUL_MAX_VECTORS];

static double *digit(vec *number, int half, int i)
{
    return &((struct digit_pair *)number)[i].half[half];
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
static void fill(vec *number, int half, enum pattern pattern, const struct modmul_shape *shape)
{
    const long limit = (1L << (MODMUL_DIGIT_BITS - 1)) + MODMUL_DIGIT_SLACK - 1;
    for (int i = 0; i < 4 * shape->vectors; i++)
        *digit(number, half, i) = i > shape->digits ? 0 : (double)pattern_digit(pattern, i, limit);
}

static void value_of(mpz_t value, vec *number, int half, const struct modmul_shape *shape)
{
    mpz_t term;
    mpz_init(term);
    mpz_set_ui(value, 0);
    for (int i = 4 * shape->vectors - 1; i >= 0; i--) {
        mpz_set_d(term, *digit(number, half, i));
        mpz_mul_2exp(value, value, MODMUL_DIGIT_BITS);
        mpz_add(value, value, term);
    }
    mpz_clear(term);
}

static void load_moduli(mpz_t moduli[2], enum pattern pattern, const struct modmul_shape *shape)
{
    for (int half = 0; half < 2; half++) {
        fill(context.modulus, half, pattern, shape);
        value_of(moduli[half], context.modulus, half, shape);
        mpz_fdiv_r_2exp(moduli[half], moduli[half], 64 * shape->limbs);
        mpz_setbit(moduli[half], 0);
        mpz_setbit(moduli[half], 64 * shape->limbs - 1);
        modmul_from_limbs(context.modulus, half, mpz_limbs_read(moduli[half]), shape->limbs, shape);
    }
    modmul_prepare(&context, powers, shape);
}

/* Whether r is congruent to `want`, and below `percent` per cent of the modulus in magnitude. */
static bool is_residue(vec *r, int half, const mpz_t want, const mpz_t modulus, uint64_t percent,
                       const struct modmul_shape *shape)
{
    mpz_t got, bound;
    mpz_inits(got, bound, NULL);
    value_of(got, r, half, shape);
    bool right = mpz_congruent_p(got, want, modulus) != 0;
    mpz_mul_ui(got, got, 100);
    mpz_mul_ui(bound, modulus, percent);
    right &= mpz_cmpabs(got, bound) < 0;
    mpz_clears(got, bound, NULL);
    return right;
}

static bool powers_are_right(mpz_t moduli[2], const struct modmul_shape *shape)
{
    const int k = shape->digits;
    mpz_t want;
    mpz_init(want);
    bool right = true;
    for (int j = 0; j < MODMUL_POWERS(k); j++) {
        vec row[MODMUL_MAX_VECTORS] = {0};
        for (int v = 0; v < MODMUL_VECTORS(k); v++)
            row[v] = powers[j * MODMUL_VECTORS(k) + v];
        mpz_ui_pow_ui(want, 1UL << MODMUL_DIGIT_BITS, k + j);
        for (int half = 0; half < 2; half++)
            right &= is_residue(row, half, want, moduli[half], 60, shape);
    }
    mpz_clear(want);
    return right;
}

/* Checks r as the product left it, and then fully reduced. */
static bool is_product(vec *r, vec *a, vec *b, mpz_t moduli[2], const struct modmul_shape *shape)
{
    mpz_t want[2], factor;
    mpz_inits(want[0], want[1], factor, NULL);
    bool right = true;
    for (int half = 0; half < 2; half++) {
        value_of(want[half], a, half, shape);
        value_of(factor, b, half, shape);
        mpz_mul(want[half], want[half], factor);
        right &= is_residue(r, half, want[half], moduli[half], 1100UL << MODMUL_DIGIT_BITS, shape);
    }
    modmul_reduce_fully(r, &context, shape);
    for (int half = 0; half < 2; half++)
        right &= is_residue(r, half, want[half], moduli[half], 51, shape);
    mpz_clears(want[0], want[1], factor, NULL);
    return right;
}

/* The largest r that the bounds allow, which real products never come near. */
static bool reduces_the_largest(mpz_t moduli[2], const struct modmul_shape *shape)
{
    vec x[MODMUL_MAX_VECTORS] = {0};
    mpz_t want[2];
    for (int half = 0; half < 2; half++) {
        fill(x, half, RANDOM_EDGE, shape);
        double top = *digit(context.modulus, half, shape->digits - 1);
        *digit(x, half, shape->digits) = (half ? -11 : 11) * (top - 1);
        mpz_init(want[half]);
        value_of(want[half], x, half, shape);
    }
    modmul_reduce_fully(x, &context, shape);
    bool right = true;
    for (int half = 0; half < 2; half++) {
        right &= is_residue(x, half, want[half], moduli[half], 51, shape);
        mpz_clear(want[half]);
    }
    return right;
}

static bool try_patterns(int index, mpz_t moduli[2], const struct modmul_shape *shape)
{
    vec a[MODMUL_MAX_VECTORS], b[MODMUL_MAX_VECTORS];
    vec product[MODMUL_MAX_VECTORS], square[MODMUL_MAX_VECTORS];
    load_moduli(moduli, index % PATTERNS, shape);
    for (int half = 0; half < 2; half++) {
        fill(a, half, (index / PATTERNS + half) % PATTERNS, shape);
        fill(b, half, index / PATTERNS / PATTERNS % PATTERNS, shape);
    }
    shape->multiply(product, a, b, &context);
    shape->square(square, a, &context);
    return powers_are_right(moduli, shape) && is_product(product, a, b, moduli, shape) &&
           is_product(square, a, a, moduli, shape) && reduces_the_largest(moduli, shape);
}

int main(void)
{
    mpz_t moduli[2];
    mpz_inits(moduli[0], moduli[1], NULL);
    gmp_randinit_default(generator);
    int checked = 0;
    for (size_t limbs = 16; limbs <= 32; limbs += 8)
        for (int index = 0; index < 2 * PATTERNS * PATTERNS * PATTERNS; index++, checked++)
            if (!try_patterns(index, moduli, modmul_shape_for(limbs))) {
                fprintf(stderr, "wrong product: %zu limbs, case %d\n", limbs, index);
                return 1;
            }
    mpz_clears(moduli[0], moduli[1], NULL);
    gmp_randclear(generator);
    printf("%d\n", checked);
    return 0;
}
