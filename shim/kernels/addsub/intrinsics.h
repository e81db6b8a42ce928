/* The vector intrinsics. Tests and proofs name a portable model of them in ADDSUB_INTRINSICS. */
#ifndef SHIM_KERNELS_ADDSUB_INTRINSICS_H
#define SHIM_KERNELS_ADDSUB_INTRINSICS_H

#include "addsub.h"

#ifdef ADDSUB_INTRINSICS
#include ADDSUB_INTRINSICS
#define KERNEL_TARGET
#define KERNEL_OPAQUE(vector) (void)0
#else
#include <immintrin.h>
/* Only these functions use the extension, so one binary runs on every x86-64 CPU. */
#define KERNEL_TARGET __attribute__((target(KERNEL_EXTENSIONS)))
/* Keeps a loaded vector in its register; the compiler would rather load it twice. */
#define KERNEL_OPAQUE(vector) __asm__("" : "+v"(vector))
#endif

#define INLINE KERNEL_TARGET static inline __attribute__((always_inline))

#include "function.h"

#endif
