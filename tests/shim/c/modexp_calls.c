/* Calls BN_mod_exp_mont_consttime_x2 in many shapes and prints every outcome, for comparison
 * between a stock process and a preloaded one. The last line is how many the kernel should serve.
 */
#include <openssl/bn.h>
#include <openssl/err.h>
#include <stdio.h>
#include <stdlib.h>

enum { RESULT, BASE, EXPONENT, MODULUS, ROLES };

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
    FIRST_LEFT_TO_STOCK,
    NEGATIVE_BASE = FIRST_LEFT_TO_STOCK,
    LONG_BASE,
    LONG_EXPONENT,
    SHORT_MODULUS,
    LONG_MODULUS,
    EVEN_MODULUS,
    ZERO_MODULUS,
    INTO_OTHER_BASE,
    SHAPES
};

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
    case LONG_BASE:
        BN_set_bit(x[BASE], bits);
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

static void call(enum shape shape, int half, int bits, BN_CTX *ctx)
{
    BIGNUM *owned[2][ROLES], *x[2][ROLES];
    for (int i = 0; i < 2; i++) {
        x[i][RESULT] = owned[i][RESULT] = shape == INTO_SECURE ? BN_secure_new() : BN_new();
        for (int role = BASE; role < ROLES; role++)
            x[i][role] = owned[i][role] = seeded(role == BASE ? bits - 1 : bits);
    }
    reshape(x[half], x[!half], shape, bits);
    int done = BN_mod_exp_mont_consttime_x2(x[0][RESULT], x[0][BASE], x[0][EXPONENT], x[0][MODULUS],
                                            NULL, x[1][RESULT], x[1][BASE], x[1][EXPONENT],
                                            x[1][MODULUS], NULL, ctx);
    printf("%d bits, shape %d, half %d: %d, error %lx", bits, shape, half, done, ERR_get_error());
    ERR_clear_error();
    for (int i = 0; i < 2; i++)
        for (int role = 0; role < ROLES; role++) {
            printf(" %d/%x/", BN_num_bits(owned[i][role]), BN_get_flags(owned[i][role], ~0));
            BN_print_fp(stdout, owned[i][role]);
            BN_free(owned[i][role]);
        }
    putchar('\n');
}

int main(void)
{
    BN_CTX *ctx = BN_CTX_new();
    int served = 0;
    for (int bits = 512; bits <= 2048; bits += 512)
        for (int shape = 0; shape < SHAPES; shape++)
            for (int half = 0; half < 2; half++) {
                call(shape, half, bits, ctx);
                served += bits > 512 && shape < FIRST_LEFT_TO_STOCK;
            }
    BN_CTX_free(ctx);
    printf("%d\n", served);
    return 0;
}
