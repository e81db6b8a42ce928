#include "kernels/addsub/avx2.h"

#include "hooks/addsub/paths_vector.h"
