/* Attributes that gcc and clang share. */
#ifndef SHIM_COMPILER_H
#define SHIM_COMPILER_H

#define SHIM_EXPORT __attribute__((visibility("default")))
#define SHIM_INLINE static inline __attribute__((always_inline))
#define SHIM_NOINLINE __attribute__((noinline))
/* Initial-exec storage needs no call into the loader and sits at a fixed offset from %fs. */
#define SHIM_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#define SHIM_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define SHIM_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define SHIM_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
