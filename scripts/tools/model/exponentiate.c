/* exponentiate pair|single|public|double BITS: one exponentiation, between two calls of getppid. */
#include <openssl/bn.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* An odd number of this length that looks random. BN_rand would fill the log with its set-up. */
static BIGNUM *number(int bits, BN_ULONG seed)
{
    BIGNUM *x = BN_new();
    int made = x && BN_one(x);
    while (made && BN_num_bits(x) <= bits)
        made = BN_mul_word(x, seed);
    if (!made || !BN_mask_bits(x, bits) || !BN_set_bit(x, bits - 1))
        exit(EXIT_FAILURE);
    return x;
}

int main(int argc, char **argv)
{
    if (argc != 3 || !OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL))
        return EXIT_FAILURE;
    const int bits = (int)strtol(argv[2], NULL, 10);
    BN_CTX *ctx = BN_CTX_new();
    BN_MONT_CTX *mont = BN_MONT_CTX_new();
    BIGNUM *r = BN_new(), *s = BN_new(), *e = BN_new();
    const BIGNUM *m = number(bits, 3), *a = number(bits - 1, 5), *p = number(bits - 1, 7);
    const BIGNUM *u = number(256, 11), *v = number(256, 13);
    int done = BN_MONT_CTX_set(mont, m, ctx) && BN_set_word(e, 65537);
    /* The first turn binds symbols and fills the heap. */
    for (int turn = 0; turn < 2 && done; turn++) {
        if (strcmp(argv[1], "pair") == 0)
            done = BN_mod_exp_mont_consttime_x2(r, a, p, m, mont, s, a, p, m, mont, ctx);
        else if (strcmp(argv[1], "single") == 0)
            done = BN_mod_exp_mont_consttime(r, a, p, m, ctx, mont);
        else if (strcmp(argv[1], "double") == 0)
            done = BN_mod_exp2_mont(r, a, u, p, v, m, ctx, mont);
        else
            done = strcmp(argv[1], "public") == 0 && BN_mod_exp_mont(r, a, e, m, ctx, mont);
        (void)getppid();
    }
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
