/*
 * Divsteps for any x86-64. The cofactors are exact integers, which grow by a batch at a time.
 *
 * Long numbers are held here as signed digits in [-2^63, 2^63), radix 2^64, so that one signed
 * multiplication serves each digit. Two numbers that change together are interleaved: digit i of
 * the first is at [2i], of the second at [2i + 1].
 */
#include "divsteps.h"

#include <string.h>

#include "../limbs.h"

#define TOP_BIT ((uint64_t)1 << 63)

static size_t scale_limbs(size_t n)
{
    return (divsteps_count(n) + 63) / 64;
}

/* The digits that hold any number up to 2^bits in magnitude. */
static size_t digits_for(size_t bits)
{
    return (bits + 1) / 64 + 1;
}

/* Each has one digit to spare, for the carry that transform() always stores. */
static size_t values_digits(size_t n)
{
    return digits_for(64 * n + 1 + divsteps_count(n)) + 1;
}

static size_t cofactors_digits(size_t n)
{
    return digits_for(64 * scale_limbs(n)) + 1;
}

static size_t scratch_limbs(size_t n)
{
    return 2 * (values_digits(n) + cofactors_digits(n));
}

/*
 * The next digit of a x + b y. *carry is kept 2^63 too large. That makes it unsigned, and moves the
 * sum's low word from [0, 2^64) to the digits' range once the excess is taken off.
 */
static inline uint64_t next_digit(uint64_t *carry, int64_t a, uint64_t x, int64_t b, uint64_t y)
{
    uint64_t digit;
    __asm__("mov %[a], %%rax\n\t"
            "imul %[x]\n\t"
            "mov %%rax, %[digit]\n\t"
            "add %[carry], %[digit]\n\t"
            "adc %[bias], %%rdx\n\t"
            "mov %%rdx, %[carry]\n\t"
            "mov %[b], %%rax\n\t"
            "imul %[y]\n\t"
            "add %%rax, %[digit]\n\t"
            "adc %%rdx, %[carry]"
            : [digit] "=&r"(digit), [carry] "+&r"(*carry)
            : [a] "r"(a), [x] "r"(x), [b] "r"(b), [y] "r"(y), [bias] "r"(TOP_BIT)
            : "rax", "rdx", "cc");
    return digit ^ TOP_BIT;
}

/* Multiplies the pair of numbers in digits [from, to) by the matrix; the carries go to digit `to`.
 */
__attribute__((noinline)) static void transform(uint64_t *pair, size_t from, size_t to,
                                                const struct matrix *matrix)
{
    const struct matrix t = *matrix;
    uint64_t first_carry = TOP_BIT;
    uint64_t second_carry = TOP_BIT;
    uint64_t *end = pair + 2 * to;
    for (uint64_t *at = pair + 2 * from; at != end; at += 2) {
        uint64_t x = at[0];
        uint64_t y = at[1];
        at[0] = next_digit(&first_carry, t.u, x, t.v, y);
        at[1] = next_digit(&second_carry, t.q, x, t.r, y);
    }
    end[0] = first_carry ^ TOP_BIT;
    end[1] = second_carry ^ TOP_BIT;
}

/* Spreads x[n] over every other word of `digits`. Returns the carry into digit n. */
static uint64_t to_digits(uint64_t *digits, const uint64_t *x, size_t n)
{
    uint64_t carry = 0;
    for (size_t i = 0; i < n; i++) {
        uint64_t digit = x[i] + carry;
        digits[2 * i] = digit;
        carry = (digit | (x[i] & ~digit)) >> 63;
    }
    return carry;
}

/* r[n] = the magnitude of the number in n digits. Returns all ones if it is negative. */
static uint64_t to_magnitude(uint64_t *r, const uint64_t *digits, size_t n)
{
    uint64_t borrow = 0;
    for (size_t i = 0; i < n; i++) {
        r[i] = digits[2 * i] - borrow;
        borrow = (r[i] | digits[2 * i]) >> 63;
    }
    uint64_t negative = limb_mask(borrow);
    limbs_negate_masked(r, r, negative, n);
    return negative;
}

/* The 64 bits from `place` up, of a number that 2^place divides. */
static inline uint64_t bits_at(const uint64_t *digits, size_t place)
{
    uint64_t low = digits[2 * (place / 64)];
    uint64_t high = digits[2 * (place / 64) + 2] - (low >> 63);
    return low >> (place % 64) | high << 1 << (63 - place % 64);
}

static uint64_t run(uint64_t *gcd, uint64_t *cofactor, const uint64_t *f, const uint64_t *g,
                    size_t n, uint64_t *scratch)
{
    const size_t steps = divsteps_count(n);
    const size_t k = scale_limbs(n);
    /* The halvings are never carried out: the values move up through their array instead. */
    uint64_t *values = scratch;
    uint64_t *cofactors = values + 2 * values_digits(n);

    values[2 * n] = f[n] + to_digits(values, f, n);
    values[2 * n + 1] = to_digits(values + 1, g, n);
    /* Starting at this power of two rounds the cofactor's scale up to whole limbs. */
    const size_t padding = 64 * k - steps;
    cofactors[0] = 0;
    cofactors[1] = (uint64_t)1 << padding;

    int64_t zeta = INITIAL_ZETA;
    struct matrix t;
    for (size_t done = 0; done < steps; done += BATCH_STEPS) {
        t = batch_run(&zeta, bits_at(values, done), bits_at(values + 1, done));
        transform(values, done / 64, digits_for(64 * n + 1 + done), &t);
        if (cofactor != NULL)
            transform(cofactors, 0, digits_for(padding + done), &t);
    }

    /* The same scale for f shifts it to a limb boundary. */
    t = (struct matrix){(int64_t)1 << padding, 0, 0, 0};
    transform(values, steps / 64, digits_for(64 * n + 1 + steps), &t);
    uint64_t negative = to_magnitude(gcd, values + 2 * k, n + 1);
    if (cofactor != NULL) {
        negative ^= to_magnitude(cofactor, cofactors, k + 1);
        memset(cofactor + k + 1, 0, n * sizeof *cofactor);
    }
    return negative;
}

const struct inverse_kernel inverse_scalar = {"scalar", 0, 1, scale_limbs, scratch_limbs, run};
