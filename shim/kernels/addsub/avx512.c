/* The body is a header because the hooks also inline it. */
#include "avx512.h"

#include "define.h"
