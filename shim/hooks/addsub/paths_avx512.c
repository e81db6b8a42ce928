#include "kernels/addsub/avx512.h"

#include "hooks/addsub/paths_vector.h"

/* The kernel without its loops, for the lengths of RSA's numbers. */
#define LENGTHS(X) X(8) X(16) X(24) X(32) X(48) X(64)
#define AVX512_PATHS(length) PATHS(limbs, length)

LENGTHS(AVX512_PATHS)

const struct fixed_path avx512_fixed_paths[] = {LENGTHS(PATH_ROW){0}};
