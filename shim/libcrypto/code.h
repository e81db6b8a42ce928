/* Finds functions that have no name, through the unwind table, which stripping leaves in place. */
#ifndef SHIM_LIBCRYPTO_CODE_H
#define SHIM_LIBCRYPTO_CODE_H

#include "libcrypto/object.h"

/* The length of the function that starts exactly here; 0 if none does. */
size_t code_length(const struct object *object, const void *function);

/*
 * The distinct functions that this one calls or jumps to directly, in order of first mention;
 * calls through the PLT are left out. Stores at most `capacity` and returns how many there are.
 * It matches bytes without decoding, so confirm a result before relying on it.
 */
size_t code_callees(const struct object *object, const void *function, void **callees,
                    size_t capacity);

#endif
