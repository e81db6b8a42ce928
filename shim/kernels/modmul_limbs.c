#include "modmul_limbs.h"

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

uint64_t modmul_bits_at(const uint64_t *x, size_t limbs, size_t start, int count)
{
    size_t index = start / 64;
    size_t shift = start % 64;
    uint64_t bits = index < limbs ? x[index] >> shift : 0;
    if (shift != 0 && index + 1 < limbs)
        bits |= x[index + 1] << (64 - shift);
    return bits & ((UINT64_C(1) << count) - 1);
}

void modmul_from_limbs(vec *r, int half, const uint64_t *x, size_t limbs,
                       const struct modmul_shape *shape)
{
    struct digit_pair *digits = (struct digit_pair *)r;
    const int bits = MODMUL_DIGIT_BITS;
    int64_t carry = 0;
    for (int i = 0; i < 4 * shape->vectors; i++) {
        int64_t digit = (int64_t)modmul_bits_at(x, limbs, (size_t)i * bits, bits) + carry;
        carry = (digit + (INT64_C(1) << (bits - 1))) >> bits;
        digits[i].half[half] = (double)(digit - (carry << bits));
    }
}

void modmul_to_limbs(uint64_t *r, const vec *a, int half, const uint64_t *modulus,
                     const struct modmul_shape *shape)
{
    const struct digit_pair *digits = (const struct digit_pair *)a;
    __int128 pending = 0;
    int pending_bits = 0;
    size_t written = 0;
    for (int i = 0; i < shape->digits; i++) {
        pending += (__int128)(int64_t)digits[i].half[half] * (__int128)((uint128)1 << pending_bits);
        pending_bits += MODMUL_DIGIT_BITS;
        if (pending_bits >= 64) {
            r[written++] = (uint64_t)pending;
            pending >>= 64;
            pending_bits -= 64;
        }
    }
    /* The digits exceed the limbs by less than one, so all are written, and the sign is left. */
    add_masked(r, modulus, opaque((uint64_t)pending), shape->limbs);
}
