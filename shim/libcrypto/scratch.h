/* Whether a caller counts on registers that the ABI lets its callee overwrite. */
#ifndef SHIM_LIBCRYPTO_SCRATCH_H
#define SHIM_LIBCRYPTO_SCRATCH_H

#include "libcrypto/code.h"

/*
 * Looks, from a call's return to the next call or the caller's own return, for a read of an integer
 * scratch register that no path has written since. %rax, which holds the result, is not one.
 * gcc's -fipa-ra writes such code where it has seen which registers the callee spares.
 */
enum walk scratch_find_stale_read(const struct object *object, const void *after_call);

#endif
