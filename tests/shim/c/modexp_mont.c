/* Single Montgomery products against GMP, on digits at the very edge of what mont.h allows.
 * An exponentiation meets such operands too rarely to test the overflow bounds. */
#include "kernels/mont.h"
#include "kernels/mont_limbs.h"

#include <gmp.h>
#include <stdio.h>
#include <stdlib.h>

enum pattern { HIGHEST, LOWEST, ALTERNATING, RANDOM_EDGE, SPARSE, RANDOM, PATTERNS };

static gmp_randstate_t generator;
static struct mont_context context;

static double *digit(vec *number, int half, int i)
{
    return &((struct digit_pair *)number)[MONT_GUARD + i].half[half];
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

/* A normal number below 2^(64 * limbs) in magnitude. */
static void fill(vec *number, int half, enum pattern pattern, const struct mont_shape *shape)
{
    const int top = shape->digits - 1;
    const long limit = (1L << (shape->digit_bits - 1)) + MONT_DIGIT_SLACK - 1;
    const long top_limit = (1L << (64 * (int)shape->limbs - top * shape->digit_bits)) - 1;
    for (int i = -MONT_GUARD; i <= top; i++)
        *digit(number, half, i) =
            i < 0 ? 0 : (double)pattern_digit(pattern, i, i == top ? top_limit : limit);
}

static void value_of(mpz_t value, vec *number, int half, const struct mont_shape *shape)
{
    mpz_t term;
    mpz_init(term);
    mpz_set_ui(value, 0);
    for (int i = shape->digits - 1; i >= 0; i--) {
        mpz_set_d(term, *digit(number, half, i));
        mpz_mul_2exp(value, value, shape->digit_bits);
        mpz_add(value, value, term);
    }
    mpz_clear(term);
}

static void load_moduli(mpz_t moduli[2], enum pattern pattern, const struct mont_shape *shape)
{
    vec modulus[MONT_MAX_VECTORS];
    vec inverse[MONT_MAX_VECTORS];
    uint64_t limbs[2][4 * MONT_MAX_VECTORS];
    for (int half = 0; half < 2; half++) {
        fill(modulus, half, pattern, shape);
        value_of(moduli[half], modulus, half, shape);
        mpz_fdiv_r_2exp(moduli[half], moduli[half], 64 * shape->limbs);
        mpz_setbit(moduli[half], 0);
        mpz_setbit(moduli[half], 64 * shape->limbs - 1);
        mont_from_limbs(modulus, half, mpz_limbs_read(moduli[half]), shape->limbs, shape);
        mont_negated_inverse(limbs[0], mpz_limbs_read(moduli[half]), shape->limbs, limbs[1]);
        mont_from_limbs(inverse, half, limbs[0], shape->limbs + 1, shape);
    }
    shape->spread(&context.modulus, modulus);
    shape->spread(&context.inverse, inverse);
}

/* Whether r * R = a * b mod the modulus, and |r| < 0.51 modulus. */
static bool is_product(vec *r, vec *a, vec *b, int half, const mpz_t modulus,
                       const struct mont_shape *shape)
{
    mpz_t got, x, y;
    mpz_inits(got, x, y, NULL);
    value_of(got, r, half, shape);
    mpz_mul_ui(x, got, 100);
    mpz_mul_ui(y, modulus, 51);
    bool right = mpz_cmpabs(x, y) < 0;
    value_of(x, a, half, shape);
    value_of(y, b, half, shape);
    mpz_mul(x, x, y);
    mpz_mul_2exp(got, got, (mp_bitcnt_t)shape->digits * shape->digit_bits);
    right &= mpz_congruent_p(got, x, modulus) != 0;
    mpz_clears(got, x, y, NULL);
    return right;
}

static bool try_patterns(int index, mpz_t moduli[2], const struct mont_shape *shape)
{
    vec a[MONT_MAX_VECTORS], b[MONT_MAX_VECTORS];
    vec product[MONT_MAX_VECTORS], square[MONT_MAX_VECTORS];
    load_moduli(moduli, index % PATTERNS, shape);
    for (int half = 0; half < 2; half++) {
        fill(a, half, (index / PATTERNS + half) % PATTERNS, shape);
        fill(b, half, index / PATTERNS / PATTERNS % PATTERNS, shape);
    }
    shape->multiply(product, a, b, &context);
    shape->square(square, a, &context);
    bool right = true;
    for (int half = 0; half < 2; half++)
        right &= is_product(product, a, b, half, moduli[half], shape) &&
                 is_product(square, a, a, half, moduli[half], shape);
    return right;
}

int main(void)
{
    mpz_t moduli[2];
    mpz_inits(moduli[0], moduli[1], NULL);
    gmp_randinit_default(generator);
    int checked = 0;
    for (size_t limbs = 16; limbs <= 32; limbs += 8)
        for (int index = 0; index < 2 * PATTERNS * PATTERNS * PATTERNS; index++, checked++)
            if (!try_patterns(index, moduli, mont_shape_for(limbs))) {
                fprintf(stderr, "wrong product: %zu limbs, case %d\n", limbs, index);
                return 1;
            }
    mpz_clears(moduli[0], moduli[1], NULL);
    gmp_randclear(generator);
    printf("%d\n", checked);
    return 0;
}
