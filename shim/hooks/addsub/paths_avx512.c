/* The AVX-512 kernel without its loops, for the lengths of RSA's numbers. */
#include "hooks/addsub/paths.h"
#include "kernels/addsub/avx512.h"

#define LENGTHS(X) X(8) X(16) X(24) X(32) X(48) X(64)
#define AVX512_PATHS(length) PATHS(KERNEL_TARGET, limbs, length)

LENGTHS(AVX512_PATHS)

const struct fixed_path avx512_paths[] = {LENGTHS(PATH_ROW){0}};
