/*
 * Keeps track of the libcryptos in the process as they come and go.
 *
 * If the program has a __gmon_start__ of its own, as with -pg, a late library is found only when
 * one of our exports is first called, and is rewritten only if there has never been a second
 * thread. One in a dlmopen namespace, in the program itself or hidden in a module is never seen. No
 * switch holds there and nothing warns. Nor are its imports pointed back, so beside a libcrypto
 * that is served, a BN_add of its own is taken for that libcrypto's.
 */
#ifndef SHIM_LIBCRYPTO_REGISTRY_H
#define SHIM_LIBCRYPTO_REGISTRY_H

#include "libcrypto/library.h"

/* Loadable modules that can do RSA without libcrypto's own code. */
enum module { MODULE_FIPS = 1, MODULE_ENGINE = 2 };

struct registry_events {
    void (*attach)(struct libcrypto *lib); /* a new library, identified */
    void (*modules_changed)(void);
    void (*primary_changed)(void); /* another one, newly attached, or see hooked_update */
};

/*
 * Looks at what was loaded and unloaded since the last call. `initialising` is an address in
 * the object whose _init is running, or NULL if the call comes from elsewhere.
 */
void registry_update(const void *initialising, const struct registry_events *events);

/* The library that our exported symbols serve, or NULL. hooked.h deals with the others. */
struct libcrypto *registry_primary(void);

/* The library in this slot, even if since unloaded; NULL past the last. */
struct libcrypto *registry_at(size_t slot);

int registry_saw(enum module module);

#endif
