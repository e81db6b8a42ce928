/*
 * The body of every vector kernel; docs/algorithms.md derives it. The including file provides the
 * type `vector` of LANES limbs, and:
 *
 *   load, store             LANES limbs
 *   splat(x)                x in every lane
 *   plus, minus             lane by lane, without carries
 *   below(x, y), same(x, y) bit i is set where x[i] < y[i] (unsigned), or x[i] == y[i]
 *   carry_into(op, x, bits) x + 1 or x - 1 in the lanes whose bit is set; higher bits are ignored
 */

#include "chain.h"

/* How many vectors the loads run ahead of the stores. Eight are no faster on Zen 4. */
enum { DEPTH = 4 };

#ifdef __clang__ /* given a count, it unrolls before it knows the depth */
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 4")
#endif

/* The lanes of a, and of a + b or a - b before any carry has crossed from lane to lane. */
struct lanes {
    vector a, raw;
};

INLINE struct lanes begin(enum addsub_op op, vector a, vector b)
{
    KERNEL_OPAQUE(a);
    return (struct lanes){a, op == ADDSUB_ADD ? plus(a, b) : minus(a, b)};
}

/*
 * Applies the carries; *carry goes in and comes out as 0 or 1.
 *
 * A lane generates a carry if it wrapped, and propagates one if one more unit would wrap it; it
 * can't do both. Adding the generated carries to the propagate bits, as integers, runs each
 * carry through its row of propagating lanes, and flips exactly the bits of the lanes it enters.
 */
INLINE vector finish(enum addsub_op op, struct lanes x, unsigned *carry)
{
    int add = op == ADDSUB_ADD;
    unsigned generate = add ? below(x.raw, x.a) : below(x.a, x.raw);
    unsigned propagate = same(x.raw, splat(add ? -1 : 0));
    unsigned sum = 2 * generate + propagate + *carry;
    unsigned entered = sum ^ propagate;
    *carry = sum >> LANES;
    return carry_into(op, x.raw, entered);
}

/* One call's operands. Without has_b, b is zero. */
struct job {
    enum addsub_op op;
    int has_b;
    uint64_t *r;
    const uint64_t *a, *b;
};

INLINE struct lanes begin_at(struct job job, size_t i)
{
    return begin(job.op, load(job.a + i), job.has_b ? load(job.b + i) : splat(0));
}

INLINE void finish_at(struct job job, size_t i, struct lanes x, unsigned *carry)
{
    store(job.r + i, finish(job.op, x, carry));
}

/*
 * Fewer limbs than a vector holds, by adc. A masked store would do, but the CPU treats all of
 * its lanes as written, and a load from the memory just behind r then stalls.
 */
INLINE unsigned part(struct job job, size_t i, size_t n, unsigned carry)
{
    const uint64_t *b = job.has_b ? job.b + i : addsub_zeros;
    return (unsigned)addsub_chain(job.op, job.r + i, job.a + i, b, n, carry);
}

/*
 * Works from limb i in groups of `depth` vectors, at least one group, and returns where it
 * stopped. Loading ahead matters because malloc tends to put r a few bytes past a and b modulo
 * 4096, and the CPU then makes each load wait for the store before it.
 */
INLINE size_t pipeline(struct job job, size_t i, size_t n, unsigned *carry, const size_t depth)
{
    const size_t group = depth * LANES;
    struct lanes ahead[DEPTH];
    UNROLLED for (size_t j = 0; j < depth; j++) ahead[j] = begin_at(job, i + j * LANES);
    for (; i + 2 * group <= n; i += group) {
        UNROLLED for (size_t j = 0; j < depth; j++)
        {
            finish_at(job, i + j * LANES, ahead[j], carry);
            ahead[j] = begin_at(job, i + group + j * LANES);
        }
    }
    if (!__builtin_constant_p(i))
        __asm__("" : "+r"(i)); /* or gcc works it out afresh for each address */
    UNROLLED for (size_t j = 0; j < depth; j++) finish_at(job, i + j * LANES, ahead[j], carry);
    return i + group;
}

/* Exactly `depth` vectors from limb i. */
INLINE size_t group_of(struct job job, size_t i, unsigned *carry, const size_t depth)
{
    pipeline((struct job){job.op, job.has_b, job.r + i, job.a + i, job.has_b ? job.b + i : NULL}, 0,
             depth * LANES, carry, depth);
    return i + depth * LANES;
}

INLINE uint64_t run(struct job job, size_t n, unsigned carry)
{
    size_t i = 0;
    if (n >= DEPTH * LANES)
        i = pipeline(job, i, n, &carry, DEPTH);
    if (n & 2 * LANES)
        i = group_of(job, i, &carry, 2);
    if (n % (2 * LANES) == 0)
        return carry;
    if (n & LANES)
        i = group_of(job, i, &carry, 1);
    return part(job, i, n % LANES, carry);
}

INLINE uint64_t limbs(enum addsub_op op, uint64_t *r, const uint64_t *a, const uint64_t *b,
                      size_t n)
{
    return run((struct job){op, 1, r, a, b}, n, 0);
}

INLINE uint64_t carry_only(enum addsub_op op, uint64_t *r, const uint64_t *a, uint64_t carry,
                           size_t n)
{
    return run((struct job){op, 0, r, a, NULL}, n, (unsigned)carry);
}
