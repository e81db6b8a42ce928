/*
 * What vector code of any width has in common. With SHIM_PORTABLE it is portable C, which
 * lets any CPU check it.
 */
#ifndef SHIM_KERNELS_MODEXP_VECTOR_H
#define SHIM_KERNELS_MODEXP_VECTOR_H

#include <stdint.h>

#ifdef SHIM_PORTABLE
#define VECTOR_TARGET(features)
#define VECTOR_NEEDS(features) 0
#define VECTOR_OPAQUE(v) __asm__ volatile("" : "+m"(v))
#else
#include <immintrin.h>
#define VECTOR_TARGET(features) __attribute__((target(features)))
#define VECTOR_NEEDS(features) (features)
/* The compiler must have v in a register here, and forgets what it knew about it. */
#define VECTOR_OPAQUE(v) __asm__ volatile("" : "+v"(v))
#endif

/*
 * Unrolling turns arrays of vectors into registers. Instrumented builds would gain nothing from it
 * and take minutes to compile.
 */
#if defined(SHIM_PORTABLE) || defined(SHIM_CHECK_BOUNDS) || defined(__SANITIZE_ADDRESS__) ||       \
    defined(__SANITIZE_THREAD__) || !defined(__OPTIMIZE__)
#define VECTOR_UNROLLED 0
#define VECTOR_INLINE(features) static inline VECTOR_TARGET(features)
#define UNROLL
#define ROLLED
#else
#define VECTOR_UNROLLED 1
#define VECTOR_INLINE(features) static inline __attribute__((always_inline)) VECTOR_TARGET(features)
#define ROLLED _Pragma("GCC unroll 1")
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 80")
#endif
#endif

/* step(row, ...) for each row below count (at most 80). Clang will not unroll a loop this big. */
#if !VECTOR_UNROLLED || !defined(__clang__)
#define EACH_ROW(count, step, ...)                                                                 \
    UNROLL for (int row = 0; row < (count); row++) step(row, __VA_ARGS__)
#else
#define ONE_ROW(row, count, step, ...) ((row) < (count) ? step(row, __VA_ARGS__) : (void)0)
#define FOUR_ROWS(row, ...)                                                                        \
    (ONE_ROW(row, __VA_ARGS__), ONE_ROW((row) + 1, __VA_ARGS__), ONE_ROW((row) + 2, __VA_ARGS__),  \
     ONE_ROW((row) + 3, __VA_ARGS__))
#define SIXTEEN_ROWS(row, ...)                                                                     \
    (FOUR_ROWS(row, __VA_ARGS__), FOUR_ROWS((row) + 4, __VA_ARGS__),                               \
     FOUR_ROWS((row) + 8, __VA_ARGS__), FOUR_ROWS((row) + 12, __VA_ARGS__))
#define EACH_ROW(...)                                                                              \
    (SIXTEEN_ROWS(0, __VA_ARGS__), SIXTEEN_ROWS(16, __VA_ARGS__), SIXTEEN_ROWS(32, __VA_ARGS__),   \
     SIXTEEN_ROWS(48, __VA_ARGS__), SIXTEEN_ROWS(64, __VA_ARGS__))
#endif

/* The bounds that docs/algorithms.md derives. They branch on secrets, so only checking builds do
 * it. LANES is the kernel's. */
#ifdef SHIM_CHECK_BOUNDS
#include <assert.h>
#define CHECK_LANES(condition)                                                                     \
    for (int lane = 0; lane < LANES; lane++)                                                       \
    assert(condition)
#else
#define CHECK_LANES(condition) ((void)0)
#endif

#endif
