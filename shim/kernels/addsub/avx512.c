/* The body is a header because the hooks also inline it, at fixed lengths. */
#include "avx512.h"

#include "define.h"
