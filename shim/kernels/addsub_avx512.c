/* The body is a header because the hooks also inline it, at fixed lengths. */
#include "addsub_avx512.h"

#include "addsub_define.h"
