/* exponentiate pair|single|public|double BITS: one exponentiation, between two calls of getppid. */
#include <openssl/bn.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 3 || !OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL))
        return EXIT_FAILURE;
    const int bits = (int)strtol(argv[2], NULL, 10);
    BN_CTX *ctx = BN_CTX_new();
    BN_MONT_CTX *mont = BN_MONT_CTX_new();
    BIGNUM *r = BN_new(), *s = BN_new(), *a = BN_new(), *p = BN_new(), *m = BN_new();
    /* No instruction depends on a secret's value, so m = 2^bits - 1 and a = m - 2 will do. */
    BIGNUM *u = NULL, *v = NULL; /* DSA's exponents are public, and their bits do matter */
    int done = BN_hex2bn(&u, "c3a5f0e19b7d26481e6fd3907ab4c58de2196f07b8d34a5c71e0962fad48b35d") &&
               BN_hex2bn(&v, "9d41b6e8073fca52d8691e4bf027a3c6584de1b9f63a0c7215be98d4607fa3c1") &&
               BN_set_bit(m, bits) && BN_sub_word(m, 1) && BN_copy(a, m) && BN_sub_word(a, 2) &&
               BN_MONT_CTX_set(mont, m, ctx) &&
               (strcmp(argv[1], "public") == 0 ? BN_set_word(p, 65537) : BN_copy(p, a) != NULL);
    /* The first turn binds symbols and fills the heap. */
    for (int turn = 0; turn < 2 && done; turn++) {
        if (strcmp(argv[1], "pair") == 0)
            done = BN_mod_exp_mont_consttime_x2(r, a, p, m, mont, s, a, p, m, mont, ctx);
        else if (strcmp(argv[1], "single") == 0)
            done = BN_mod_exp_mont_consttime(r, a, p, m, ctx, mont);
        else if (strcmp(argv[1], "double") == 0)
            done = BN_mod_exp2_mont(r, a, u, p, v, m, ctx, mont);
        else
            done = BN_mod_exp_mont(r, a, p, m, ctx, mont);
        (void)getppid();
    }
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
