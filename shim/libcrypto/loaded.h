/* The objects in the process, in load order. */
#ifndef SHIM_LIBCRYPTO_LOADED_H
#define SHIM_LIBCRYPTO_LOADED_H

#include "libcrypto/object.h"

struct loaded {
    struct object *objects; /* for the caller to free */
    size_t count;
    size_t first_new;                  /* a failed dlopen makes a few old ones count as new */
    unsigned long long loads, unloads; /* how many the loader has ever added and removed */
};

/* Lists none if `loads_seen` is still the loader's count, or if memory runs out. */
struct loaded loaded_since(unsigned long long loads_seen);

/* The one whose image holds the address, or NULL. */
const struct object *loaded_holding(const struct loaded *loaded, const void *address);

/*
 * The first definition of a name among what was loaded with `user`, in the loader's order for a
 * library that is not in the global scope. NULL if there is none.
 */
void *loaded_find_local(const struct loaded *loaded, const struct object *user, const char *name);

#endif
