#include "square_root.h"

#include <string.h>

#include "../../../../shim/kernels/limbs.h"

enum { N = ROOT_LIMBS, WINDOW = 4, MAX_NON_SQUARE = 1 << 12 };
typedef uint64_t element[N];
static const element unit = {1};

#define UNROLLED _Pragma("GCC unroll 8")

/* r = (top, x) mod p, for (top, x) < 2p. */
static inline void reduce_once(uint64_t *r, const uint64_t *x, uint64_t top, const uint64_t *p)
{
    element less;
    uint64_t borrow = 0;
    UNROLLED
    for (int i = 0; i < N; i++) {
        limb_pair difference = (limb_pair)x[i] - p[i] - borrow;
        less[i] = (uint64_t)difference;
        borrow = (uint64_t)(difference >> 64) & 1;
    }
    uint64_t was_less = limb_mask(borrow & ~top);
    UNROLLED
    for (int i = 0; i < N; i++)
        r[i] = limb_select(was_less, x[i], less[i]);
}

/* sum += a b, in three limbs. */
static inline void accumulate(uint64_t *low, uint64_t *middle, uint64_t *high, uint64_t a,
                              uint64_t b)
{
    limb_pair product = (limb_pair)a * b;
    __asm__("add %3, %0\n\tadc %4, %1\n\tadc $0, %2"
            : "+&r"(*low), "+&r"(*middle), "+&r"(*high)
            : "r"((uint64_t)product), "r"((uint64_t)(product >> 64))
            : "cc");
}

/* r = a b / R mod p, column by column. */
static __attribute__((noinline)) void multiply(uint64_t *r, const uint64_t *a, const uint64_t *b,
                                               const struct root_field *field)
{
    element quotient, upper;
    uint64_t low = 0, middle = 0;
    UNROLLED
    for (int column = 0; column < 2 * N; column++) {
        uint64_t high = 0;
        UNROLLED
        for (int i = 0; i < N; i++) {
            if (i > column || column - i >= N)
                continue;
            accumulate(&low, &middle, &high, a[i], b[column - i]);
            if (i == column)
                quotient[i] = low * field->negated_inverse;
            accumulate(&low, &middle, &high, quotient[i], field->p[column - i]);
        }
        if (column >= N)
            upper[column - N] = low;
        low = middle;
        middle = high;
    }
    reduce_once(r, upper, low, field->p);
}

/* x *= factor if the mask is set. */
static void multiply_masked(uint64_t *x, const uint64_t *factor, uint64_t mask,
                            const struct root_field *field)
{
    element chosen;
    UNROLLED
    for (int i = 0; i < N; i++)
        chosen[i] = limb_select(mask, factor[i], field->one[i]);
    multiply(x, x, chosen, field);
}

static uint64_t equal_mask(const uint64_t *a, const uint64_t *b)
{
    uint64_t difference = 0;
    UNROLLED
    for (int i = 0; i < N; i++)
        difference |= a[i] ^ b[i];
    return limb_zero_mask(difference);
}

/* root = x^((q + 1) / 2) and error = x^q. The exponent is public, so it may index the table. */
static void first_guess(uint64_t *root, uint64_t *error, const uint64_t *x,
                        const struct root_field *field)
{
    element table[1 << WINDOW], power;
    memcpy(table[0], field->one, sizeof power);
    for (int i = 1; i < 1 << WINDOW; i++)
        multiply(table[i], table[i - 1], x, field);
    memcpy(power, field->one, sizeof power);
    bool started = false;
    for (int bit = ROOT_BITS - WINDOW; bit >= 0; bit -= WINDOW) {
        for (int i = 0; started && i < WINDOW; i++)
            multiply(power, power, power, field);
        uint64_t digit = field->exponent[bit / 64] >> bit % 64 & ((1 << WINDOW) - 1);
        if (digit)
            multiply(power, power, table[digit], field);
        started |= digit != 0;
    }
    multiply(root, power, x, field);
    multiply(error, power, root, field);
}

/* For b^(2^n) = 1: the n bits of e, as masks, for which b unity[twos - n]^e = 1. Destroys b. */
static void logarithm(uint64_t *bits, uint64_t *b, int n, const struct root_field *field)
{
    while (n > 1) {
        const int half = n / 2;
        element part;
        memcpy(part, b, sizeof part);
        for (int i = half; i < n; i++)
            multiply(part, part, part, field);
        logarithm(bits, part, half, field);
        for (int i = 0; i < half; i++)
            multiply_masked(b, field->unity[field->twos - n + i], bits[i], field);
        bits += half;
        n -= half;
    }
    bits[0] = ~equal_mask(b, field->one);
}

uint64_t square_root(uint64_t *r, const uint64_t *x, const struct root_field *field)
{
    element square, root, error;
    uint64_t bits[ROOT_BITS] = {0};
    multiply(square, x, field->r_squared, field);
    first_guess(root, error, square, field);
    logarithm(bits, error, field->twos, field);
    for (int i = 1; i < field->twos; i++)
        multiply_masked(root, field->unity[i - 1], bits[i], field);

    multiply(error, root, root, field);
    uint64_t found = equal_mask(error, square);
    multiply(root, root, unit, field);
    limbs_reflect_masked(root, field->p, limb_mask(root[0] & 1), N);
    UNROLLED
    for (int i = 0; i < N; i++)
        r[i] = root[i] & found;
    return found & 1;
}

/* For p = 1 mod 4, or 0 if there is none in reach. By reciprocity an odd prime z is no square
 * modulo p just when p is none modulo z, and the least odd z with that property is prime. */
static uint64_t least_non_square_var(const uint64_t *p)
{
    if (p[0] % 8 == 5)
        return 2;
    for (uint64_t z = 3; z < MAX_NON_SQUARE; z += 2) {
        uint64_t rest = 0, y = 0;
        for (int i = N - 1; i >= 0; i--)
            rest = (uint64_t)(((limb_pair)rest << 64 | p[i]) % z);
        while (y < z && y * y % z != rest)
            y++;
        if (y == z)
            return z;
    }
    return 0;
}

static void double_mod(uint64_t *x, const uint64_t *p)
{
    uint64_t top = limbs_shift_left(x, x, 1, N);
    reduce_once(x, x, top, p);
}

bool root_field_init_var(struct root_field *field, const uint64_t *p)
{
    if (p[0] % 2 == 0 || equal_mask(p, unit))
        return false;
    memcpy(field->p, p, sizeof field->p);
    field->negated_inverse = limb_negated_inverse(p[0]);

    /* From p's top bit up to R, and then 2R squared until it is R R. */
    int top = ROOT_BITS - 1;
    while (!(p[top / 64] >> top % 64 & 1))
        top--;
    memset(field->one, 0, sizeof field->one);
    field->one[top / 64] = UINT64_C(1) << top % 64;
    for (; top < ROOT_BITS; top++)
        double_mod(field->one, p);
    memcpy(field->r_squared, field->one, sizeof field->one);
    double_mod(field->r_squared, p);
    for (int bits = 1; bits < ROOT_BITS; bits *= 2)
        multiply(field->r_squared, field->r_squared, field->r_squared, field);

    limbs_shift_right(field->exponent, p, 1, N);
    for (field->twos = 1; field->exponent[0] % 2 == 0; field->twos++)
        limbs_shift_right(field->exponent, field->exponent, 1, N);
    limbs_shift_right(field->exponent, field->exponent, 1, N);
    if (field->twos == 1)
        return true;

    element z = {least_non_square_var(p)}, unused;
    multiply(z, z, field->r_squared, field);
    first_guess(unused, field->unity[0], z, field);
    for (int i = 1; i < field->twos; i++)
        multiply(field->unity[i], field->unity[i - 1], field->unity[i - 1], field);
    memcpy(z, field->one, sizeof z);
    limbs_reflect_masked(z, p, UINT64_MAX, N);
    return equal_mask(field->unity[field->twos - 1], z);
}
