/*
 * What each name that the shim exports would mean without the shim.
 *
 * The loader binds every object's BN_add to ours, whether it was linked against the primary
 * libcrypto, another one, or a library that only shares the name. A return address can't tell the
 * callers apart, because of tail calls. So unless a name has one definition, and that is a
 * libcrypto's, its imports are pointed back (see rebind.h). What still comes to our export, from
 * dlsym above all, then means the first definition in the global scope.
 *
 * Three things differ from stock:
 * - The names always exist, so dlsym and weak references find them. If nothing else defines one, a
 *   call returns 0.
 * - Using one does not keep an RTLD_GLOBAL library loaded past its dlclose.
 * - If several libraries define one and mprotect is denied on data, the process ends with status 2.
 */
#ifndef SHIM_LIBCRYPTO_HOOKED_H
#define SHIM_LIBCRYPTO_HOOKED_H

#include <stdbool.h>

#include "libcrypto/loaded.h"

/* The first four are in the order of enum bn_call. */
enum { HOOKED_BLINDING_ON = 4, HOOKED_BLINDING_OFF, HOOKED_COUNT };

extern const char *const hooked_names[HOOKED_COUNT];

/* Takes in the new objects. `primary` may be NULL. Returns whether a name was settled anew. */
bool hooked_update(const struct loaded *loaded, const struct object *primary);

/* The definition, if it holds at least until the next update; else NULL. */
void *hooked_settled(size_t name);

/* Whether any update has met a definition that is still loaded. */
bool hooked_is_defined(size_t name);

/* The first definition in the global scope after ours, or NULL. It takes the loader's lock. */
void *hooked_global(size_t name);

/* For want of that: the one that the code at `caller` was loaded with, or else the oldest. */
void *hooked_local(size_t name, const void *caller);

#endif
