/*
 * A modular product in two passes, as in ../avx512. Sixteen registers hold only a few vectors of
 * columns, so both passes take them a block at a time. They are loops: unrolled, they would
 * overflow the cache of decoded instructions.
 *
 * Integers of 29 bits need fewer operations for a product, but 2.6 times as many products, and lose
 * on Zen 3. One level of Karatsuba saves a square nothing, even at 2048 bits, once its additions
 * and carries are counted.
 */
#include "products.h"

#include "fold.h"
#include "product.h"

#define DEFINE_FUNCTIONS(name, ...)                                                                \
    static FMA_TARGET                                                                              \
        __attribute__((noinline)) void avx2_fold_##name(const struct modmul *m, void *r)           \
    {                                                                                              \
        wipe_note_frame(m->deepest);                                                               \
        fold(m, r, (struct fma_form){__VA_ARGS__});                                                \
    }                                                                                              \
    static FMA_TARGET void avx2_multiply_##name(const struct modmul *m, void *r, const void *a,    \
                                                const void *b)                                     \
    {                                                                                              \
        product(m, a, b, false, (struct fma_form){__VA_ARGS__});                                   \
        wipe_note_frame(m->deepest);                                                               \
        avx2_fold_##name(m, r);                                                                    \
    }                                                                                              \
    static FMA_TARGET void avx2_square_##name(const struct modmul *m, void *r, const void *a)      \
    {                                                                                              \
        product(m, a, a, true, (struct fma_form){__VA_ARGS__});                                    \
        wipe_note_frame(m->deepest);                                                               \
        avx2_fold_##name(m, r);                                                                    \
    }

DEFINE_FUNCTIONS(pair, .moduli = 2, .bits = 47)
DEFINE_FUNCTIONS(single, .moduli = 1, .bits = 46)
/* Short products are worth loops whose lengths are known. */
DEFINE_FUNCTIONS(2x512, .moduli = 2, .bits = 48, .k = 11, .stage = 12)
DEFINE_FUNCTIONS(2x1024, .moduli = 2, .bits = 47, .k = 22, .stage = 22)
DEFINE_FUNCTIONS(1x1024, .moduli = 1, .bits = 47, .k = 22, .stage = 22)

/*
 * Each shape's functions, moduli, limbs, bits, k and stage. A stage folds two rows more than it
 * advances, and one stage that reaches k is the whole fold. Where the limbs are odd, the next lower
 * multiple of 4 would leave the top digit too full or too empty.
 */
#define SHAPES(X)                                                                                  \
    X(2x512, 2, 8, 48, 11, 12)                                                                     \
    X(pair, 2, 9, 47, 13, 14)                                                                      \
    X(pair, 2, 12, 47, 17, 18)                                                                     \
    X(2x1024, 2, 16, 47, 22, 22)                                                                   \
    X(pair, 2, 20, 47, 28, 28)                                                                     \
    X(pair, 2, 24, 47, 33, 34)                                                                     \
    X(pair, 2, 29, 47, 40, 20)                                                                     \
    X(pair, 2, 32, 47, 44, 22)                                                                     \
    X(1x1024, 1, 16, 47, 22, 22)                                                                   \
    X(single, 1, 21, 46, 30, 30)                                                                   \
    X(single, 1, 24, 46, 34, 34)                                                                   \
    X(single, 1, 29, 46, 41, 42)                                                                   \
    X(single, 1, 32, 46, 45, 46)                                                                   \
    X(single, 1, 37, 46, 52, 28)                                                                   \
    X(single, 1, 40, 46, 56, 28)                                                                   \
    X(single, 1, 44, 46, 62, 32)                                                                   \
    X(single, 1, 48, 46, 67, 36)                                                                   \
    X(single, 1, 52, 46, 73, 40)                                                                   \
    X(single, 1, 57, 46, 80, 40)                                                                   \
    X(single, 1, 60, 46, 84, 28)                                                                   \
    X(single, 1, 65, 46, 91, 32)

#define ASSERT_BOUNDS(moduli, limbs, bits, k, stage, width, rows, c)                               \
    _Static_assert((k) * (bits) >= 64 * (limbs) + 10, "the top digit needs headroom");             \
    _Static_assert(((k)-1) * (bits) <= 64 * (limbs)-10, "a quotient needs bits of the top digit"); \
    _Static_assert(3 * (rows) / 2 + 2 < (c) && 3 * ((k) + 1) + 2 * (rows) + 12 < 4 * (c),          \
                   "sums must be exact");                                                          \
    _Static_assert((rows)*64 <= 48 * (c), "a product must be below 15 * 2^47 N");                  \
    _Static_assert((stage) % ((stage) < (k) ? (width) : 2) == 0, "a stage must be whole");         \
    _Static_assert((k) > 5 * (width), "blocks must be full");                                      \
    _Static_assert((limbs) <= FMA_MAX_LIMBS && (k) < FMA_MAX_DIGITS &&                             \
                       (k) + ((k) + (stage)-1) / (stage) * (stage) + 2 <=                          \
                           2 * FMA_MAX_VECTORS * (width),                                          \
                   "the context must have room");
#define ASSERT_SHAPE(name, moduli, limbs, bits, k, stage)                                          \
    ASSERT_BOUNDS(moduli, limbs, bits, k, stage, LANES / (moduli), (stage) + 2, 1 << (53 - (bits)))
SHAPES(ASSERT_SHAPE)

#define SHAPE(name, moduli, limbs, bits, k, stage)                                                 \
    &(const struct fma_shape){                                                                     \
        {moduli, limbs, bits, k, stage, (stage) + 2}, avx2_multiply_##name, avx2_square_##name},
const struct fma_shape *const avx2_shapes[] = {SHAPES(SHAPE) NULL};
