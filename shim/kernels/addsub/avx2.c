/* The body is a header because the hooks also inline it. */
#include "avx2.h"

#include "define.h"
