/* The vector operations under the multiplication kernels.
 *
 * A vector holds four consecutive digits of two numbers, interleaved: p0 q0 p1 q1 p2 q2 p3 q3.
 * Digits are integers held in doubles. Only the two *_rounded operations ever round. */
#ifndef SHIM_KERNELS_MODMUL_VECTOR_H
#define SHIM_KERNELS_MODMUL_VECTOR_H

#ifdef __FAST_MATH__
#error "the multiplication kernels need exact floating point: build without -ffast-math"
#endif

#ifdef SHIM_SIMDE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <math.h>
#include <simde/x86/avx512.h>
#define MODMUL_TARGET
#else
#include <immintrin.h>
#define MODMUL_TARGET __attribute__((target("avx512f")))
#endif

/* Unrolling turns the arrays of column sums into registers. Instrumented builds would gain nothing
 * from it and take minutes to compile. */
#if defined(SHIM_SIMDE) || defined(SHIM_CHECK_BOUNDS) || defined(__SANITIZE_ADDRESS__) ||          \
    defined(__SANITIZE_THREAD__) || !defined(__OPTIMIZE__)
#define MODMUL_INLINE static inline MODMUL_TARGET
#define MODMUL_UNROLL
#define MODMUL_EACH_ROW(count, step, ...)                                                          \
    for (int row = 0; row < (count); row++)                                                        \
    step(row, __VA_ARGS__)
#else
#define MODMUL_INLINE static inline __attribute__((always_inline)) MODMUL_TARGET
#ifdef __clang__
#define MODMUL_UNROLL _Pragma("clang loop unroll(full)")
#else
#define MODMUL_UNROLL _Pragma("GCC unroll 64")
#endif
/* step(row, ...) for each row below count (at most 48). Clang will not unroll a loop this big. */
#define MODMUL_ROW(row, count, step, ...) ((row) < (count) ? step(row, __VA_ARGS__) : (void)0)
#define MODMUL_4_ROWS(row, ...)                                                                    \
    (MODMUL_ROW(row, __VA_ARGS__), MODMUL_ROW((row) + 1, __VA_ARGS__),                             \
     MODMUL_ROW((row) + 2, __VA_ARGS__), MODMUL_ROW((row) + 3, __VA_ARGS__))
#define MODMUL_16_ROWS(row, ...)                                                                   \
    (MODMUL_4_ROWS(row, __VA_ARGS__), MODMUL_4_ROWS((row) + 4, __VA_ARGS__),                       \
     MODMUL_4_ROWS((row) + 8, __VA_ARGS__), MODMUL_4_ROWS((row) + 12, __VA_ARGS__))
#define MODMUL_EACH_ROW(...)                                                                       \
    (MODMUL_16_ROWS(0, __VA_ARGS__), MODMUL_16_ROWS(16, __VA_ARGS__),                              \
     MODMUL_16_ROWS(32, __VA_ARGS__))
#endif

typedef __m512d vec;

/* Digit i of both numbers. */
struct digit_pair {
    double half[2];
};

#ifdef SHIM_SIMDE

/* SIMDe's own multiply-add rounds twice. */
MODMUL_INLINE vec vec_fma(vec a, vec b, vec c)
{
    for (int lane = 0; lane < 8; lane++)
        c[lane] = fma(a[lane], b[lane], c[lane]);
    return c;
}

#define vec_fma_rounded vec_fma
#define vec_fma_from(a, b, c) vec_fma(a, *(b), c)
#define vec_fma_rounded_from vec_fma_from
#define vec_add_rounded _mm512_add_pd
#define vec_window(low, high, start)                                                               \
    __builtin_shufflevector(low, high, 2 * (start), 2 * (start) + 1, 2 * (start) + 2,              \
                            2 * (start) + 3, 2 * (start) + 4, 2 * (start) + 5, 2 * (start) + 6,    \
                            2 * (start) + 7)
#define VEC_OPAQUE(v) __asm__ volatile("" : "+m"(v))

#else

/* Rounding is set in the instruction, so that the program's MXCSR has no say and sees no flag. */
#define MODMUL_NEAREST (_MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)
#define vec_fma _mm512_fmadd_pd
#define vec_fma_rounded(a, b, c) _mm512_fmadd_round_pd(a, b, c, MODMUL_NEAREST)
#define vec_add_rounded(a, b) _mm512_add_round_pd(a, b, MODMUL_NEAREST)

/* The same with b in memory. Loading b twice is cheaper than the copies that compilers make. */
MODMUL_INLINE vec vec_fma_from(vec a, const vec *b, vec c)
{
    __asm__("vfmadd231pd %[b], %[a], %[c]" : [c] "+v"(c) : [a] "v"(a), [b] "m"(*b));
    return c;
}

MODMUL_INLINE vec vec_fma_rounded_from(vec a, const vec *b, vec c)
{
    vec r;
    __asm__("vmovapd %[b], %[r]\n\t"
            "vfmadd213pd %{rn-sae%}, %[c], %[a], %[r]"
            : [r] "=&v"(r)
            : [a] "v"(a), [b] "m"(*b), [c] "v"(c));
    return r;
}

/* Digits start..start+3 of the eight in low and high. */
#define vec_window(low, high, start)                                                               \
    _mm512_castsi512_pd(                                                                           \
        _mm512_alignr_epi64(_mm512_castpd_si512(high), _mm512_castpd_si512(low), 2 * (start)))

/* The compiler must have v in a register here, and forgets what it knew about it. */
#define VEC_OPAQUE(v) __asm__ volatile("" : "+v"(v))

#endif

MODMUL_INLINE vec vec_broadcast(const struct digit_pair *digit)
{
    return _mm512_castps_pd(_mm512_broadcast_f32x4(_mm_castpd_ps(_mm_load_pd(digit->half))));
}

/* The same four values for both numbers. */
MODMUL_INLINE vec vec_of(double d0, double d1, double d2, double d3)
{
    return _mm512_set_pd(d3, d3, d2, d2, d1, d1, d0, d0);
}

#endif
