#include "mont_limbs.h"

#include <string.h>

typedef unsigned __int128 uint128;

/* Hides that a mask has only two values, so that the compiler cannot branch on it. */
static uint64_t opaque(uint64_t mask)
{
    __asm__("" : "+r"(mask));
    return mask;
}

/* r += modulus & mask, dropping the carry. */
static void add_masked(uint64_t *r, const uint64_t *modulus, uint64_t mask, size_t limbs)
{
    uint128 sum = 0;
    for (size_t i = 0; i < limbs; i++) {
        sum = (sum >> 64) + r[i] + (modulus[i] & mask);
        r[i] = (uint64_t)sum;
    }
}

uint64_t mont_bits_at(const uint64_t *x, size_t limbs, size_t start, int count)
{
    size_t index = start / 64;
    size_t shift = start % 64;
    uint64_t bits = index < limbs ? x[index] >> shift : 0;
    if (shift != 0 && index + 1 < limbs)
        bits |= x[index + 1] << (64 - shift);
    return bits & ((UINT64_C(1) << count) - 1);
}

void mont_from_limbs(vec *r, int half, const uint64_t *x, size_t limbs,
                     const struct mont_shape *shape)
{
    struct digit_pair *digits = (struct digit_pair *)r;
    const int bits = shape->digit_bits;
    int64_t carry = 0;
    for (int i = 0; i < MONT_GUARD; i++)
        digits[i].half[half] = 0;
    for (int i = 0; i < shape->digits; i++) {
        int64_t digit = (int64_t)mont_bits_at(x, limbs, (size_t)i * bits, bits) + carry;
        carry = (digit + (INT64_C(1) << (bits - 1))) >> bits;
        digits[MONT_GUARD + i].half[half] = (double)(digit - (carry << bits));
    }
}

void mont_to_limbs(uint64_t *r, const vec *a, int half, const uint64_t *modulus,
                   const struct mont_shape *shape)
{
    const struct digit_pair *digits = (const struct digit_pair *)a + MONT_GUARD;
    __int128 pending = 0;
    int pending_bits = 0;
    size_t written = 0;
    for (int i = 0; i < shape->digits; i++) {
        pending += (__int128)(int64_t)digits[i].half[half] * (__int128)((uint128)1 << pending_bits);
        pending_bits += shape->digit_bits;
        if (pending_bits >= 64) {
            r[written++] = (uint64_t)pending;
            pending >>= 64;
            pending_bits -= 64;
        }
    }
    /* R exceeds the limbs by less than one, so all are written and what is left is the sign. */
    add_masked(r, modulus, opaque((uint64_t)pending), shape->limbs);
}

void mont_negated_inverse(uint64_t *r, const uint64_t *modulus, size_t limbs, uint64_t *temp)
{
    /* An odd number is its own inverse mod 8, and each Newton step doubles the good bits. */
    uint64_t inverse = modulus[0];
    for (int step = 0; step < 5; step++)
        inverse *= 2 - modulus[0] * inverse;

    /* temp = 1 + r * modulus; each limb of r is chosen to clear one more limb of it. */
    memset(temp, 0, (limbs + 1) * sizeof *temp);
    temp[0] = 1;
    for (size_t i = 0; i <= limbs; i++) {
        r[i] = -inverse * temp[i];
        uint128 sum = 0;
        for (size_t j = 0; i + j <= limbs; j++) {
            sum = (sum >> 64) + temp[i + j] + (uint128)r[i] * (j < limbs ? modulus[j] : 0);
            temp[i + j] = (uint64_t)sum;
        }
    }
}

void mont_power_of_two(uint64_t *r, size_t power, const uint64_t *modulus, size_t limbs,
                       uint64_t *temp)
{
    memset(r, 0, limbs * sizeof *r);
    r[limbs - 1] = UINT64_C(1) << 63;
    for (size_t reached = 64 * limbs - 1; reached < power; reached++) {
        uint64_t shifted_out = 0;
        uint64_t borrow = 0;
        for (size_t i = 0; i < limbs; i++) {
            uint64_t doubled = r[i] << 1 | shifted_out;
            shifted_out = r[i] >> 63;
            uint128 difference = (uint128)doubled - modulus[i] - borrow;
            borrow = (uint64_t)(difference >> 64) & 1;
            r[i] = doubled;
            temp[i] = (uint64_t)difference;
        }
        uint64_t too_small = opaque(shifted_out - borrow);
        for (size_t i = 0; i < limbs; i++)
            r[i] = (r[i] & too_small) | (temp[i] & ~too_small);
    }
}
