/*
 * Keeps several libcryptos apart.
 *
 * The loader binds every object's BN_add to ours, whichever libcrypto it was linked against,
 * and our exports serve just one, the primary. A return address can't tell the callers apart,
 * because of tail calls. So the imports of an object that belongs to another libcrypto are
 * pointed back at that library, before the object runs.
 */
#ifndef SHIM_LIBCRYPTO_REBIND_H
#define SHIM_LIBCRYPTO_REBIND_H

#include "libcrypto/object.h"

/* `loaded` lists all objects in load order. */
void rebind(const struct object *object, const struct object *primary, const struct object *loaded,
            size_t loaded_count);

/* Whether the library's calls to its own BN_uadd go through the loader, and so to us. */
int rebind_calls_reach_us(const struct object *library);

#endif
