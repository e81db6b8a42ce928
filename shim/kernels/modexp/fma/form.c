/* The ways between limbs and digits, which no vector's width affects. */
#include "form.h"

#include "../../limbs.h"

const struct fma_shape *fma_shape_for(const struct fma_shape *const *shapes, size_t limbs,
                                      size_t moduli)
{
    while (*shapes && ((*shapes)->form.moduli != moduli || (*shapes)->form.limbs < limbs))
        shapes++;
    return *shapes;
}

void fma_from_limbs(void *r, size_t which, const uint64_t *x, size_t limbs, struct fma_form f)
{
    real_digit *digits = (real_digit *)r + which;
    int64_t carry = 0;
    for (size_t i = 0; i <= (size_t)f.k; i++) {
        int64_t digit = (int64_t)limbs_bits_at(x, limbs, i * f.bits, f.bits) + carry;
        carry = (digit + (INT64_C(1) << (f.bits - 1))) >> f.bits;
        digits[i * f.moduli] = (double)(digit - (carry << f.bits));
    }
}

void fma_to_limbs(uint64_t *r, const void *a, size_t which, const uint64_t *n, struct fma_form f)
{
    const real_digit *digits = (const real_digit *)a + which;
    __int128 pending = 0;
    int pending_bits = 0;
    size_t written = 0;
    for (size_t i = 0; i < (size_t)f.k; i++) {
        pending +=
            (__int128)(int64_t)digits[i * f.moduli] * (__int128)(UINT64_C(1) << pending_bits);
        pending_bits += f.bits;
        if (pending_bits >= 64) {
            r[written++] = (uint64_t)pending;
            pending >>= 64;
            pending_bits -= 64;
        }
    }
    /* The digits exceed the limbs by less than one, so all are written, and the sign is left. */
    limbs_add_masked(r, r, n, limb_mask((uint64_t)pending >> 63), f.limbs);
}

void fma_enter(const struct modmul *m, void *r, const uint64_t *const *x)
{
    const uint64_t one = 1;
    for (size_t i = 0; i < m->moduli; i++)
        fma_from_limbs(r, i, x ? x[i] : &one, x ? m->limbs : 1, *fma_form_of(m));
}
