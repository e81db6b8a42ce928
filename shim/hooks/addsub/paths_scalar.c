/* Unbroken adc and sbb chains for each short length. */
#include "hooks/addsub/paths.h"
#include "kernels/addsub/chain.h"
#include "kernels/addsub/function.h"

#define LENGTHS(X)                                                                                 \
    X(1)                                                                                           \
    X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17) X(32)
#define SCALAR_PATHS(length) PATHS(ADDSUB_FIXED, length)

LENGTHS(SCALAR_PATHS)

const struct fixed_path scalar_fixed_paths[] = {LENGTHS(PATH_ROW){0}};
