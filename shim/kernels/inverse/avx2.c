/*
 * Divsteps with AVX2. A vector holds one digit of each of f, g and their cofactors d, e, so a
 * single sweep applies a batch's matrix to all four, while the scalar units work out the next
 * matrix.
 *
 * Digits are in [0, 2^30), but the top one is signed. A batch divides by 2^60, which is two digits;
 * d and e first gain the multiple of the modulus (the original f) that makes this exact.
 */
#include "../cpu.h"
#include "divsteps.h"

#include <immintrin.h>
#include <string.h>

#include "../limbs.h"

#define AVX2 __attribute__((target("avx2")))
#define AVX2_INLINE static inline __attribute__((target("avx2"), always_inline))

enum lane { LANE_F, LANE_G, LANE_D, LANE_E, LANES };

enum {
    DIGIT_BITS = BATCH_STEPS / 2,
    DIGIT_MASK = (1 << DIGIT_BITS) - 1,
    GROWTH_BITS = 19,    /* d and e gain less than a modulus in each of under 2^18 batches */
    DROPPED_DIGITS = 2,  /* the zeros that a sweep writes below digit 0 */
    LEADING_COLUMNS = 4, /* those that yield the two digits that the next batch starts from */
    STEPS_PER_TURN = 5,  /* few enough that the CPU sees steps and columns at once */
    TURNS = BATCH_STEPS / STEPS_PER_TURN,
};

/* AVX2 has no signed 64-bit shift, so sums are kept 2^63 too large, and carries 2^33. */
#define CARRY_EXCESS ((int64_t)1 << (63 - DIGIT_BITS))

/* Each factor is split in two digits, to multiply this column's digit and the previous one's. */
struct term {
    __m256i low, high, previous;
};

struct sweep {
    struct term own, partner, modulus;
    __m256i carry;
    uint64_t *digits;
    const uint64_t *modulus_digits;
};

static size_t scale_limbs(size_t n)
{
    (void)n;
    return 1;
}

static size_t digit_count(size_t n)
{
    return (64 * n + 1 + GROWTH_BITS) / DIGIT_BITS + 1;
}

/* The vectors, with one to align them and a zero one on top; then the modulus and its zero. */
static size_t scratch_limbs(size_t n)
{
    return LANES * (1 + DROPPED_DIGITS + digit_count(n) + 1) + digit_count(n) + 1;
}

static void to_digits(uint64_t *lane, size_t count, const uint64_t *x, size_t n)
{
    for (size_t i = 0; i < count && i * DIGIT_BITS < 64 * n; i++) {
        size_t limb = i * DIGIT_BITS / 64;
        unsigned shift = i * DIGIT_BITS % 64;
        uint64_t above = limb + 1 < n ? x[limb + 1] : 0;
        lane[LANES * i] = (x[limb] >> shift | above << 1 << (63 - shift)) & DIGIT_MASK;
    }
}

/* r[n] = the magnitude of the number in the lane. Returns all ones if it is negative. */
static uint64_t to_magnitude(uint64_t *r, size_t n, const uint64_t *lane, size_t count)
{
    uint64_t negative = limb_mask(lane[LANES * (count - 1)] >> 63);
    for (size_t limb = 0; limb < n; limb++) {
        size_t i = 64 * limb / DIGIT_BITS;
        unsigned shift = 64 * limb % DIGIT_BITS;
        uint64_t value = (uint64_t)((int64_t)lane[LANES * i] >> shift);
        for (unsigned place = DIGIT_BITS - shift; place < 64 && ++i < count; place += DIGIT_BITS)
            value |= lane[LANES * i] << place;
        r[limb] = value;
    }
    limbs_negate_masked(r, r, negative, n);
    return negative;
}

static inline uint64_t low_bits(const uint64_t *digits, enum lane lane)
{
    return digits[lane] | digits[LANES + lane] << DIGIT_BITS;
}

/* VPMULDQ reads only the low half of a lane, where a logical shift does as well as a signed one. */
AVX2_INLINE struct term term_begin(int64_t f, int64_t g, int64_t d, int64_t e)
{
    __m256i factors = _mm256_setr_epi64x(f, g, d, e);
    return (struct term){_mm256_and_si256(factors, _mm256_set1_epi64x(DIGIT_MASK)),
                         _mm256_srli_epi64(factors, DIGIT_BITS), _mm256_setzero_si256()};
}

/* In a loop, clang turns _mm256_mul_epi32 into a full 64-bit product, at three times the cost. */
AVX2_INLINE __m256i multiply(__m256i x, __m256i y)
{
    __m256i product;
    __asm__("vpmuldq %2, %1, %0" : "=x"(product) : "x"(x), "x"(y));
    return product;
}

AVX2_INLINE __m256i term_next(struct term *term, __m256i digit)
{
    __m256i sum =
        _mm256_add_epi64(multiply(term->low, digit), multiply(term->high, term->previous));
    term->previous = digit;
    return sum;
}

AVX2_INLINE void sweep_begin(struct sweep *sweep, uint64_t *digits, const uint64_t *modulus_digits,
                             struct matrix t, uint64_t modulus_inverse)
{
    const uint64_t batch_mask = ((uint64_t)1 << BATCH_STEPS) - 1;
    uint64_t d = low_bits(digits, LANE_D) * modulus_inverse;
    uint64_t e = low_bits(digits, LANE_E) * modulus_inverse;
    sweep->own = term_begin(t.u, t.r, t.u, t.r);
    sweep->partner = term_begin(t.v, t.q, t.v, t.q);
    sweep->modulus = term_begin(0, 0, (int64_t)((t.u * d + t.v * e) & batch_mask),
                                (int64_t)((t.q * d + t.r * e) & batch_mask));
    sweep->carry = _mm256_set1_epi64x(CARRY_EXCESS);
    sweep->digits = digits;
    sweep->modulus_digits = modulus_digits;
}

/* A column's six products and its carry come to less than 6 * 2^60 in magnitude. */
AVX2_INLINE void sweep_columns(struct sweep *sweep, size_t columns)
{
    for (; columns > 0; columns--) {
        __m256i *at = (__m256i *)sweep->digits;
        __m256i own = *at;
        __m256i partner = _mm256_shuffle_epi32(own, _MM_SHUFFLE(1, 0, 3, 2));
        __m256i modulus = _mm256_set1_epi64x((int64_t)*sweep->modulus_digits);

        __m256i sum = _mm256_set1_epi64x(INT64_MAX - CARRY_EXCESS + 1);
        sum = _mm256_add_epi64(sum, term_next(&sweep->modulus, modulus));
        sum = _mm256_add_epi64(sum, term_next(&sweep->own, own));
        sum = _mm256_add_epi64(sum, term_next(&sweep->partner, partner));
        /* Keeps the compiler from adding the carry first, which would serialise the columns. */
        __asm__("" : "+x"(sum));
        sum = _mm256_add_epi64(sum, sweep->carry);

        at[-DROPPED_DIGITS] = _mm256_and_si256(sum, _mm256_set1_epi64x(DIGIT_MASK));
        sweep->carry = _mm256_srli_epi64(sum, DIGIT_BITS);
        sweep->digits += LANES;
        sweep->modulus_digits++;
    }
}

AVX2_INLINE void sweep_end(struct sweep *sweep)
{
    __m256i *at = (__m256i *)sweep->digits;
    at[-DROPPED_DIGITS] = _mm256_sub_epi64(sweep->carry, _mm256_set1_epi64x(CARRY_EXCESS));
}

/* Runs the next batch, taking turns with the remaining columns of the sweep. */
AVX2_INLINE void batch_beside_sweep(struct batch *batch, struct sweep *sweep, size_t columns)
{
    for (int pack = 0; pack < BATCH_PACKS; pack++) {
        batch_pack(batch);
        for (int done = 0; done < PACKED_STEPS; done += STEPS_PER_TURN) {
#pragma GCC unroll 5
            for (int i = 0; i < STEPS_PER_TURN; i++)
                batch_step(batch);
            sweep_columns(sweep, columns / TURNS);
        }
        batch_unpack(batch);
    }
    sweep_columns(sweep, columns % TURNS);
}

AVX2 static void run_batches(uint64_t *digits, const uint64_t *modulus_digits, size_t count,
                             size_t batches, uint64_t modulus_inverse)
{
    struct batch batch = {.zeta = INITIAL_ZETA};
    int64_t zeta = INITIAL_ZETA;
    batch.matrix = batch_run(&zeta, low_bits(digits, LANE_F), low_bits(digits, LANE_G));
    batch.zeta = zeta;

    for (; batches > 0; batches--) {
        struct sweep sweep;
        sweep_begin(&sweep, digits, modulus_digits, batch.matrix, modulus_inverse);
        sweep_columns(&sweep, LEADING_COLUMNS);
        batch_begin(&batch, low_bits(digits, LANE_F), low_bits(digits, LANE_G));
        if (batches > 1)
            batch_beside_sweep(&batch, &sweep, count + 1 - LEADING_COLUMNS);
        else
            sweep_columns(&sweep, count + 1 - LEADING_COLUMNS);
        sweep_end(&sweep);
    }
}

static uint64_t run(uint64_t *gcd, uint64_t *cofactor, const uint64_t *f, const uint64_t *g,
                    size_t n, uint64_t *scratch)
{
    const size_t count = digit_count(n);
    size_t misalignment = (uintptr_t)scratch / sizeof *scratch % LANES;
    uint64_t *digits = scratch + LANES * (1 + DROPPED_DIGITS) - misalignment;
    uint64_t *modulus_digits = digits + LANES * (count + 1);

    memset(scratch, 0, scratch_limbs(n) * sizeof *scratch);
    to_digits(digits + LANE_F, count, f, n + 1);
    to_digits(digits + LANE_G, count, g, n);
    digits[LANES * (64 / DIGIT_BITS) + LANE_E] = 1 << 64 % DIGIT_BITS; /* e = R = 2^64 */
    for (size_t i = 0; i < count; i++)
        modulus_digits[i] = digits[LANES * i + LANE_F];

    run_batches(digits, modulus_digits, count, divsteps_count(n) / BATCH_STEPS,
                limb_negated_inverse(f[0]));

    uint64_t negative = to_magnitude(gcd, n + 1, digits + LANE_F, count);
    if (cofactor != NULL) {
        negative ^= to_magnitude(cofactor, n + 1, digits + LANE_D, count);
        cofactor[n + 1] = 0;
    }
    return negative;
}

/* Below 4 limbs, converting to and from vector digits costs more than it saves. */
const struct inverse_kernel inverse_avx2 = {"avx2", CPU_AVX2, 4, scale_limbs, scratch_limbs, run};
