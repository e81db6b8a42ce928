/* Calls the four exponentiations and the Montgomery product in many shapes, and prints every
 * outcome, for comparison between a stock process and a preloaded one. With any argument, a pair's
 * exponents are as short as the others, which saves a slow build most of its time. */
#include <openssl/bn.h>
#include <openssl/err.h>
#include <stdio.h>
#include <stdlib.h>

enum { RESULT, BASE, EXPONENT, MODULUS, ROLES };

enum entry { PAIR, CONSTTIME, ANY, ANY_SHORT, DOUBLE, PRODUCT, ENTRIES };

enum shape {
    PLAIN,
    INTO_BASE,
    INTO_EXPONENT,
    INTO_LONG_NEGATIVE,
    INTO_SECURE,
    ZERO_BASE,
    BASE_IS_MODULUS,
    ZERO_EXPONENT,
    SHORT_RESULT,
    NEGATIVE_BASE,
    NEGATIVE_EXPONENT,
    NEGATIVE_MODULUS,
    EXPONENT_ONE,
    ZERO_TO_THE_ZERO,
    MODULUS_ONE,
    INTO_MODULUS,
    FLAGGED,
    NO_CONTEXT,
    OTHER_CONTEXT,
    LONG_BASE,
    LONG_EXPONENT,
    SHORT_MODULUS,
    LONG_MODULUS,
    EVEN_MODULUS,
    ZERO_MODULUS,
    INTO_OTHER_BASE,
    SHAPES
};

static int short_pairs;

static BIGNUM *seeded(int bits)
{
    static unsigned seed = 1;
    BIGNUM *x = BN_new();
    for (int bit = 0; bit < bits; bit++)
        if (bit == 0 || bit == bits - 1 || rand_r(&seed) & 0x100)
            BN_set_bit(x, bit);
    return x;
}

static void reshape(BIGNUM *x[ROLES], BIGNUM *other[ROLES], enum shape shape, int bits)
{
    switch (shape) {
    case INTO_BASE:
        x[RESULT] = x[BASE];
        break;
    case INTO_EXPONENT:
        x[RESULT] = x[EXPONENT];
        break;
    case INTO_LONG_NEGATIVE:
        BN_set_bit(x[RESULT], 3 * bits);
        BN_set_negative(x[RESULT], 1);
        break;
    case ZERO_BASE:
        BN_zero(x[BASE]);
        break;
    case BASE_IS_MODULUS:
        x[BASE] = x[MODULUS];
        break;
    case ZERO_EXPONENT:
        BN_zero(x[EXPONENT]);
        break;
    case SHORT_RESULT:
        BN_set_word(x[BASE], 2);
        BN_set_word(x[EXPONENT], 64);
        break;
    case NEGATIVE_BASE:
        BN_set_negative(x[BASE], 1);
        break;
    case NEGATIVE_EXPONENT:
        BN_set_negative(x[EXPONENT], 1);
        break;
    case NEGATIVE_MODULUS:
        BN_set_negative(x[MODULUS], 1);
        break;
    case EXPONENT_ONE:
        BN_one(x[EXPONENT]);
        break;
    case ZERO_TO_THE_ZERO:
        BN_zero(x[BASE]);
        BN_zero(x[EXPONENT]);
        break;
    case MODULUS_ONE:
        BN_one(x[MODULUS]);
        break;
    case INTO_MODULUS:
        x[RESULT] = x[MODULUS];
        break;
    case FLAGGED:
        BN_set_flags(x[MODULUS], BN_FLG_CONSTTIME);
        break;
    case LONG_BASE:
        BN_set_bit(x[BASE], bits + 63);
        break;
    case LONG_EXPONENT:
        BN_set_bit(x[EXPONENT], bits);
        break;
    case SHORT_MODULUS:
        BN_clear_bit(x[MODULUS], bits - 1);
        break;
    case LONG_MODULUS:
        BN_set_bit(x[MODULUS], bits + 63);
        break;
    case EVEN_MODULUS:
        BN_clear_bit(x[MODULUS], 0);
        break;
    case ZERO_MODULUS:
        BN_zero(x[MODULUS]);
        break;
    case INTO_OTHER_BASE:
        x[RESULT] = other[BASE];
        break;
    default:
        break;
    }
}

/* NULL where libcrypto has to make its own, or can't. */
static BN_MONT_CTX *context_for(const BIGNUM *modulus, enum shape shape, BN_CTX *ctx)
{
    if (shape == NO_CONTEXT || !BN_is_odd(modulus))
        return NULL;
    BN_MONT_CTX *mont = BN_MONT_CTX_new();
    BIGNUM *m = BN_dup(modulus);
    BN_add_word(m, shape == OTHER_CONTEXT ? 2 : 0);
    BN_MONT_CTX_set(mont, m, ctx);
    BN_free(m);
    return mont;
}

static int enter(enum entry entry, BIGNUM **x, BIGNUM **y, BN_MONT_CTX *mont[2], BN_CTX *ctx)
{
    switch (entry) {
    case PAIR:
        return BN_mod_exp_mont_consttime_x2(x[RESULT], x[BASE], x[EXPONENT], x[MODULUS], mont[0],
                                            y[RESULT], y[BASE], y[EXPONENT], y[MODULUS], mont[1],
                                            ctx);
    case CONSTTIME:
        return BN_mod_exp_mont_consttime(x[RESULT], x[BASE], x[EXPONENT], x[MODULUS], ctx, mont[0]);
    case DOUBLE:
        return BN_mod_exp2_mont(x[RESULT], x[BASE], x[EXPONENT], y[BASE], y[EXPONENT], x[MODULUS],
                                ctx, mont[0]);
    case PRODUCT: /* twice, so that the result has room */
        return mont[0] && BN_mod_mul_montgomery(x[RESULT], x[BASE], y[BASE], mont[0], ctx) &&
               BN_mod_mul_montgomery(x[RESULT], x[RESULT], x[BASE], mont[0], ctx);
    default:
        return BN_mod_exp_mont(x[RESULT], x[BASE], x[EXPONENT], x[MODULUS], ctx, mont[0]);
    }
}

static void call(enum entry entry, enum shape shape, int half, int bits, BN_CTX *ctx)
{
    BIGNUM *owned[2][ROLES], *x[2][ROLES];
    for (int i = 0; i < 2; i++) {
        x[i][RESULT] = owned[i][RESULT] = shape == INTO_SECURE ? BN_secure_new() : BN_new();
        for (int role = BASE; role < ROLES; role++)
            x[i][role] = owned[i][role] = seeded(role == BASE                    ? bits - 1
                                                 : role == MODULUS               ? bits
                                                 : entry == ANY_SHORT            ? 17
                                                 : entry == PAIR && !short_pairs ? bits
                                                                                 : 160);
    }
    reshape(x[half], x[!half], shape, bits);
    BN_MONT_CTX *mont[2] = {context_for(x[0][MODULUS], shape, ctx),
                            context_for(x[1][MODULUS], shape, ctx)};
    int done = enter(entry, x[0], x[1], mont, ctx);
    printf("entry %d, %d bits, shape %d, half %d: %d, error %lx", entry, bits, shape, half, done,
           ERR_get_error());
    BN_MONT_CTX_free(mont[0]);
    BN_MONT_CTX_free(mont[1]);
    ERR_clear_error();
    for (int i = 0; i < 2; i++)
        for (int role = 0; role < ROLES; role++) {
            printf(" %d/%x/", BN_num_bits(owned[i][role]), BN_get_flags(owned[i][role], ~0));
            BN_print_fp(stdout, owned[i][role]);
            BN_free(owned[i][role]);
        }
    putchar('\n');
}

int main(int argc, char **argv)
{
    (void)argv;
    short_pairs = argc > 1;
    BN_CTX *ctx = BN_CTX_new();
    static const int sizes[] = {192, 512, 1024, 1100, 2048};
    for (size_t size = 0; size < sizeof sizes / sizeof *sizes; size++)
        for (int entry = 0; entry < ENTRIES; entry++)
            for (int shape = 0; shape < SHAPES; shape++)
                for (int half = 0; half <= (entry == PAIR || entry == DOUBLE); half++)
                    call(entry, shape, half, sizes[size], ctx);
    BN_CTX_free(ctx);
    return 0;
}
