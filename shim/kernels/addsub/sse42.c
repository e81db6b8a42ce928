/* The body is a header because the hooks also inline it. */
#include "sse42.h"

#include "define.h"
