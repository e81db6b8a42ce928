/*
 * Prints all that a caller can observe of BN_mod_inverse and BN_gcd, one line per call, on seeded
 * inputs. The output must be the same with and without the shim.
 */
#include <openssl/bn.h>
#include <openssl/err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum target { SEPARATE, ALLOCATED, INTO_FIRST, INTO_SECOND, SAME_OPERANDS, ALL_THE_SAME, TARGETS };
enum { NEGATE_FIRST = 1, NEGATE_SECOND = 2, FLAGGED = 4, VARIANTS = 8 };

static BN_CTX *ctx;

static uint64_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state ^ state >> 29;
}

static BIGNUM *random_number(int bits)
{
    BIGNUM *x = BN_new();
    BN_set_bit(x, bits - 1);
    for (int i = 0; i < bits - 1; i++)
        if (next_random() >> 63)
            BN_set_bit(x, i);
    return x;
}

static void print_number(const BIGNUM *x, int flags)
{
    char *hex = BN_bn2hex(x);
    printf(" %s/%d/%d/%x", hex, BN_is_negative(x), BN_num_bits(x), BN_get_flags(x, flags));
    OPENSSL_free(hex);
}

static void print_errors(void)
{
    const char *file, *function;
    int line;
    unsigned long code;
    while ((code = ERR_get_error_all(&file, &line, &function, NULL, NULL)) != 0)
        printf(" error:%lx:%s:%d:%s", code, file, line, function);
    putchar('\n');
}

static void call(int gcd, const BIGNUM *first, const BIGNUM *second, int target, int variant)
{
    BIGNUM *a = BN_dup(first), *b = BN_dup(second), *separate = BN_new();
    BN_set_negative(a, variant & NEGATE_FIRST);
    BN_set_negative(b, variant & NEGATE_SECOND);
    if (variant & FLAGGED)
        BN_set_flags(next_random() >> 63 ? a : b, BN_FLG_CONSTTIME);
    BN_dec2bn(&separate, "-123456789012345678901234567890123456789012345678901234567890");

    BIGNUM *const results[TARGETS] = {separate, NULL, a, b, separate, a};
    BIGNUM *r = results[target];
    const BIGNUM *n = target >= SAME_OPERANDS ? a : b;
    /* Stock BN_gcd swaps this flag along with the values, so its result keeps it only by chance. */
    int flags = gcd && (r == a || r == b) ? ~BN_FLG_CONSTTIME : ~0;

    printf("%s %d %d", gcd ? "gcd" : "inverse", target, variant);
    if (gcd) {
        printf(" %d", BN_gcd(r, a, n, ctx));
    } else {
        BIGNUM *returned = BN_mod_inverse(r, a, n, next_random() >> 62 ? ctx : NULL);
        printf(" %s", returned == NULL ? "null" : returned == r ? "given" : "new");
        if (returned != NULL && returned != r) {
            print_number(returned, flags);
            BN_free(returned);
        }
    }
    print_number(a, flags);
    print_number(b, flags);
    print_number(separate, flags);
    print_errors();
    BN_free(a);
    BN_free(b);
    BN_free(separate);
}

static void call_both(const BIGNUM *a, const BIGNUM *b, int target, int variant)
{
    call(0, a, b, target, variant);
    if (target != ALLOCATED)
        call(1, a, b, target, variant);
}

static void special_values(void)
{
    static const char *const values[] = {
        "0",
        "1",
        "2",
        "3",
        "6",
        "10001",
        "FFFFFFFFFFFFFFFF",
        "10000000000000000",
        "10000000000000001",
        "300000000000000000000000000000000",
        "7FFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFED",
    };
    const size_t count = sizeof values / sizeof *values;
    BIGNUM *a = NULL, *b = NULL;
    for (size_t i = 0; i < count * count; i++) {
        BN_hex2bn(&a, values[i / count]);
        BN_hex2bn(&b, values[i % count]);
        for (int way = 0; way < TARGETS * VARIANTS; way++)
            call_both(a, b, way / VARIANTS, way % VARIANTS);
    }
    BN_free(a);
    BN_free(b);
}

static void random_values(int a_bits, int b_bits)
{
    BIGNUM *a = random_number(a_bits), *b = random_number(b_bits);
    if (a_bits > 8192 || b_bits > 8192) {
        /* Too slow to repeat until the inverse exists by chance. */
        BIGNUM *inverse = BN_new();
        while (BN_mod_inverse(inverse, a, b, ctx) == NULL)
            BN_add_word(a, 1);
        ERR_clear_error();
        BN_free(inverse);
        call_both(a, b, SEPARATE, 0);
    } else {
        call_both(a, b, (int)(next_random() % SAME_OPERANDS), (int)(next_random() % VARIANTS));
    }
    BN_free(a);
    BN_free(b);
}

int main(void)
{
    static const int sizes[][2] = {{2048, 2048}, {17, 2048},     {4096, 2048},   {4096, 4096},
                                   {17, 16384},  {16384, 16384}, {16385, 16385}, {16385, 64}};
    ctx = BN_CTX_new();
    special_values();
    for (int i = 0; i < 600; i++) {
        int a_bits = 1 + (int)(next_random() % 1100);
        random_values(a_bits, 1 + (int)(next_random() % 1100));
    }
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        random_values(sizes[i][0], sizes[i][1]);
    BN_CTX_free(ctx);
    return EXIT_SUCCESS;
}
