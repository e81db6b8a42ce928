/* Residues in vectors of their own: the set-up, and the ways into and out of Montgomery form. */
#include "../../limbs.h"
#include "../../limbs_divide.h"
#include "../zmm/look_up.h"
#include "conversions.h"
#include "ifma.h"

/* A result is below 33 N until a last step divides it by 2^8. */
enum { LAST_STEP_BITS = 8 };
_Static_assert(LAST_STEP_BITS % 8 == 0, "it is dropped as bytes");

static lanes *block_of(const struct modmul *m, size_t modulus)
{
    const struct ifma_shape *shape = m->shape;
    return (lanes *)m->context + modulus * shape->block_vectors(ifma_vectors(m));
}

/* After the blocks comes the number R, as R^2 mod N, and then room for limbs. */
static lanes *radix_of(const struct modmul *m)
{
    return block_of(m, m->moduli) + 1;
}

static digit *limbs_of(const struct modmul *m)
{
    return (digit *)(radix_of(m) + m->moduli * ifma_stride(m));
}

/* x = (x + q N) / B, which is below N if x is. */
static IFMA_TARGET void divide_by_base(lanes *x, const lanes *block, size_t vectors)
{
    const lanes q = quotient(x[0], block[AT_INVERSE]);
    struct sums step = {x[0], ZEROS};
    add_product(&step, q, block[AT_MODULUS]);
    lanes extra = carry_of_first(step.low), below = ZEROS;
    for (size_t v = 1; v <= vectors; v++) {
        struct sums next = {x[v], ZEROS};
        add_product(&next, q, block[AT_MODULUS + v]);
        x[v - 1] = carry(step.high + step.high + extra + slide(step.low, next.low, 1), &below);
        step = next;
        extra = ZEROS;
    }
}

static void set_power_of_two(const struct modmul *m, lanes *r, size_t exponent)
{
    memset(r, 0, m->moduli * ifma_stride(m) * sizeof *r);
    for (size_t i = 0; i < m->moduli; i++)
        ((digit *)(r + i * ifma_stride(m)))[exponent / DIGIT_BITS] = UINT64_C(1)
                                                                     << exponent % DIGIT_BITS;
}

/* r = x * 2^shift, not in Montgomery form. */
static IFMA_TARGET void load(const struct modmul *m, lanes *r, const uint64_t *const *x,
                             unsigned shift)
{
    if (!x)
        set_power_of_two(m, r, shift);
    for (size_t i = 0; x && i < m->moduli; i++)
        from_limbs(r + i * ifma_stride(m), ifma_vectors(m), x[i], m->limbs, DIGIT_BITS, shift);
}

/* 2^(128 limbs + extra) mod N, as limbs, for extra < 128. */
static const uint64_t *radix_squared(const struct modmul *m, const struct modexp_term *term,
                                     size_t extra)
{
    if (term->radix_squared && !extra)
        return term->radix_squared;
    const uint64_t one = 1, *given = term->radix_squared ? term->radix_squared : &one;
    const size_t n = m->limbs, length = term->radix_squared ? n : 1;
    const size_t zeros = extra / 64 + (term->radix_squared ? 0 : 2 * n), all = zeros + length + 1;
    uint64_t *x = limbs_of(m);
    memset(x, 0, zeros * sizeof *x);
    x[all - 1] = limbs_shift_left(x + zeros, given, extra % 64, length);
    limbs_divide(x, x, all, term->modulus, n, x + all + 1);
    return x;
}

static IFMA_TARGET void prepare(const struct modmul *m, const struct modexp_term *terms,
                                void *spare)
{
    wipe_note_frame(m->deepest);
    const struct ifma_shape *shape = m->shape;
    lanes *radix = radix_of(m);
    /* In the long shape, dividing all the way to R^2 costs less than two products. */
    const size_t wanted = DIGIT_BITS * ifma_digits(m);
    const size_t extra = shape == &ifma_long_shape ? 2 * wanted - 128 * m->limbs : 0;
    for (size_t i = 0; i < m->moduli; i++) {
        lanes *block = block_of(m, i);
        *(digit *)&block[AT_INVERSE] = limb_negated_inverse(terms[i].modulus[0]);
        from_limbs(block + AT_MODULUS, ifma_vectors(m), terms[i].modulus, m->limbs, DIGIT_BITS, 0);
        from_limbs(radix + i * ifma_stride(m), ifma_vectors(m), radix_squared(m, &terms[i], extra),
                   m->limbs, DIGIT_BITS, 0);
    }
    set_power_of_two(m, spare, 0);
    for (size_t j = shape->rows; j-- > 0;)
        for (size_t i = 0; i < m->moduli; i++) {
            lanes *block = block_of(m, i), *row = (lanes *)spare + i * ifma_stride(m);
            divide_by_base(row, block, ifma_vectors(m));
            shape->store_row(block + AT_ROWS(ifma_vectors(m)), j, row, ifma_vectors(m));
        }

    /* `radix` stands for 2^bits, with bits > 0 in every shape. Squares take it past R, and one
     * product brings it back. */
    size_t bits = 128 * m->limbs + extra - wanted;
    for (; bits < wanted; bits *= 2)
        m->square(m, radix, radix);
    if (bits > wanted) {
        set_power_of_two(m, spare, 2 * wanted - bits);
        m->multiply(m, radix, spare, radix);
    }
}

static void enter(const struct modmul *m, void *r, const uint64_t *const *x)
{
    load(m, r, x, 0);
    m->multiply(m, r, r, radix_of(m));
}

/* Adds the multiple of N that makes x divisible by 2^LAST_STEP_BITS. Leaves it as columns. */
static IFMA_TARGET void clear_low_bits(lanes *x, const lanes *block, size_t vectors)
{
    const lanes q = quotient(x[0], block[AT_INVERSE]) & ((1 << LAST_STEP_BITS) - 1);
    for (size_t v = 0; v < vectors; v++)
        x[v] += q * block[AT_MODULUS + v];
}

static IFMA_TARGET void leave(const struct modmul *m, const struct modexp_term *terms, void *number,
                              const uint64_t *const *x, void *spare)
{
    const size_t n = m->limbs;
    lanes *a = number;
    uint64_t *results = limbs_of(m), *wide = results + 2 * n + 1;
    load(m, spare, x, LAST_STEP_BITS);
    m->multiply(m, a, spare, a);
    for (size_t i = 0; i < m->moduli; i++, a += ifma_stride(m)) {
        clear_low_bits(a, block_of(m, i), ifma_vectors(m));
        to_bytes((unsigned char *)wide - LAST_STEP_BITS / 8, a, ifma_vectors(m), DIGIT_BITS);
        limbs_reduce_once(results + i * n, wide, terms[i].modulus, n, results + i * n);
    }
    /* Both moduli are read before either result is written, since they may alias. */
    for (size_t i = 0; i < m->moduli; i++)
        memcpy(terms[i].result, results + i * n, n * sizeof *results);
}

static IFMA_TARGET void look_up(const struct modmul *m, void *r, const void *table, unsigned window,
                                const uint64_t *wanted)
{
    wipe_note_frame(m->deepest);
    const size_t vectors = ifma_vectors(m), stride = ifma_stride(m), moduli = m->moduli;
    for (size_t i = 0; i < moduli; i++)
        look_up_lanes((lanes *)r + i * stride, (const lanes *)table + i * stride, vectors,
                      moduli * stride, window, ZEROS + wanted[i]);
}

void ifma_apart(struct modmul *m, size_t limbs, size_t moduli)
{
    const struct ifma_shape *const *fitting = ifma_short_shapes;
    while (*fitting && (*fitting)->limbs < limbs)
        fitting++;
    const struct ifma_shape *shape = *fitting ? *fitting : &ifma_long_shape;
    *m = (struct modmul){.limbs = limbs,
                         .moduli = moduli,
                         .widest_window = MAX_WINDOW,
                         .shape = shape,
                         .prepare = prepare,
                         .enter = enter,
                         .multiply = shape->multiply,
                         .square = shape->square,
                         .look_up = look_up,
                         .leave = leave};
    m->size = VECTORS(ifma_digits(m));
    m->number_bytes = moduli * ifma_stride(m) * sizeof(lanes);
    /* The limbs are for two results and to_bytes, or for a division, which needs no more. */
    m->context_bytes =
        sizeof(lanes) * (moduli * (shape->block_vectors(ifma_vectors(m)) + ifma_stride(m)) + 1 +
                         VECTORS(2 * limbs + 4 + 7 * ifma_vectors(m)) + 1);
}
