#include "kernels/addsub/sse42.h"

#include "hooks/addsub/paths_vector.h"
