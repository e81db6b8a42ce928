/* The IFMA kernel's products against GMP, on digits at the very edge of what ifma.h allows.
 * An exponentiation meets such operands too rarely to test the bounds. */
#include <stdio.h>
#include <stdlib.h>

#include "kernels/modexp/ifma/ifma.h"
#include "modexp_oracle.h"
#include "random.h"

enum { BOUND = 32 /* times N */, MAX_STRIDE = 42 };
enum pattern { HIGHEST, EXACTLY_FULL, ALTERNATING, SPARSE, RANDOM, PATTERNS };

static struct modmul m;
static uintptr_t deepest;
static mpz_t modulus;

static void value_of(mpz_t value, const lanes *x)
{
    mpz_set_ui(value, 0);
    for (size_t i = 8 * ifma_stride(&m); i-- > 0;) {
        mpz_mul_2exp(value, value, DIGIT_BITS);
        mpz_add_ui(value, value, ((const digit *)x)[i]);
    }
}

/* Its top digit takes it as near to the bound as it may go. */
static void fill(lanes *x, enum pattern pattern)
{
    mpz_t top;
    mpz_init(top);
    mpz_mul_ui(top, modulus, BOUND);
    const size_t last = (mpz_sizeinbase(top, 2) - 3) / DIGIT_BITS;
    mpz_fdiv_q_2exp(top, top, last * DIGIT_BITS);
    const uint64_t most = mpz_get_ui(top) - 2;
    memset(x, 0, ifma_stride(&m) * sizeof *x);
    for (size_t i = 0; i < last; i++)
        ((digit *)x)[i] = pattern == EXACTLY_FULL           ? DIGIT_MASK
                          : pattern == RANDOM               ? random_word() % DIGIT_LIMIT
                          : pattern == SPARSE               ? random_below(8) == 0
                          : pattern == ALTERNATING && i % 2 ? 0
                                                            : DIGIT_LIMIT - 1;
    ((digit *)x)[last] = most < DIGIT_MASK ? most : DIGIT_MASK;
    mpz_clear(top);
}

static bool is_montgomery_product(const lanes *r, const lanes *a, const lanes *b)
{
    mpz_t got, x, y;
    mpz_inits(got, x, y, NULL);
    value_of(got, r);
    mpz_mul_ui(x, modulus, BOUND);
    bool right = mpz_cmp(got, x) < 0;
    for (size_t i = 0; i < 8 * ifma_stride(&m); i++)
        right &= ((const digit *)r)[i] < DIGIT_LIMIT;
    value_of(x, a);
    value_of(y, b);
    mpz_mul(x, x, y);
    mpz_mul_2exp(got, got, DIGIT_BITS * ifma_digits(&m));
    right &= mpz_congruent_p(got, x, modulus) != 0;
    mpz_clears(got, x, y, NULL);
    return right;
}

/* Where two moduli share their vectors: a * b and b * a, then both squares. Spoils r. */
static bool try_woven(const uint64_t *n, lanes *r, const lanes *a, const lanes *b)
{
    static lanes context[2048], numbers[1 + 3 * MAX_STRIDE];
    struct modmul pair;
    modexp_ifma.arithmetic(&pair, m.limbs, 2);
    if (!pair.step)
        return true;
    pair.deepest = &deepest;
    pair.context = memset(context, 0, sizeof context);
    lanes *x = (lanes *)memset(numbers, 0, sizeof numbers) + 1,
          *y = x + pair.number_bytes / sizeof(lanes), *z = y + pair.number_bytes / sizeof(lanes);
    pair.prepare(&pair, (struct modexp_term[]){{.modulus = n}, {.modulus = n}}, z);
    const lanes *operand[2] = {a, b};
    for (size_t i = 0; i < 16 * ifma_vectors(&m); i++)
        ((digit *)x)[i] = ((digit *)y)[i ^ 1] = ((const digit *)operand[i % 2])[i / 2];
    pair.multiply(&pair, z, x, y);
    pair.square(&pair, y, x);
    bool right = true;
    for (size_t half = 0; half < 2; half++)
        for (size_t square = 0; square < 2; square++) {
            for (size_t i = 0; i < 8 * ifma_vectors(&m); i++)
                ((digit *)r)[i] = ((digit *)(square ? y : z))[2 * i + half];
            right &= is_montgomery_product(r, operand[half], operand[square ? half : !half]);
        }
    return right;
}

static bool try_patterns(size_t limbs, int index)
{
    static lanes context[2048], numbers[1 + 3 * MAX_STRIDE];
    static uint64_t n[MODEXP_MAX_LIMBS];
    for (size_t i = 0; i < limbs; i++)
        n[i] = index % 3 == 0 ? UINT64_MAX : index % 3 == 1 ? random_limb() : random_word();
    n[0] |= 1;
    n[limbs - 1] |= index % 4 ? UINT64_MAX << 32 : 1;
    mpz_set(modulus, VIEW(n, limbs));

    modexp_ifma.arithmetic(&m, limbs, 1);
    m.deepest = &deepest;
    m.context = memset(context, 0, sizeof context);
    lanes *a = (lanes *)memset(numbers, 0, sizeof numbers) + 1, *b = a + ifma_stride(&m),
          *r = b + ifma_stride(&m);
    m.prepare(&m, &(struct modexp_term){.modulus = n}, r);
    fill(a, index % PATTERNS);
    fill(b, index / PATTERNS % PATTERNS);
    m.multiply(&m, r, a, b);
    if (!is_montgomery_product(r, a, b))
        return false;
    m.square(&m, r, a);
    return is_montgomery_product(r, a, a) && try_woven(n, r, a, b);
}

int main(void)
{
    /* Each shape's ends; the long one with least headroom, and with every offset of its product. */
    static const size_t lengths[] = {4,  5,  6,  8,  9,  16, 17, 24, 25, 32, 33,
                                     34, 35, 36, 37, 38, 39, 43, 44, 64, 256};
    int checked = 0;
    mpz_init(modulus);
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++)
        for (int index = 0; index < (lengths[i] > 64 ? 3 : 3 * PATTERNS * PATTERNS);
             index++, checked++)
            if (!try_patterns(lengths[i], index)) {
                fprintf(stderr, "wrong product: %zu limbs, case %d\n", lengths[i], index);
                return 1;
            }
    mpz_clear(modulus);
    printf("%d\n", checked);
    return 0;
}
