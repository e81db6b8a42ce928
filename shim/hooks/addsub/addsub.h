/* SHIM_ADDSUB: what the exported BN_* functions and the report need of it. */
#ifndef SHIM_HOOKS_ADDSUB_H
#define SHIM_HOOKS_ADDSUB_H

#include <stdbool.h>

#include "hooks/addsub/bignum.h"
#include "libcrypto/library.h"

/* Points the exports at what their names now mean. */
void addsub_follow_primary(void);

/* The exports' assembly reads some of these. Arrays are indexed by enum bn_call. */
#pragma GCC visibility push(hidden)

/* Whether a call needs nothing but bn_serve, with the primary library's `addsub_stock`. */
extern _Atomic bool addsub_direct[CALL_COUNT];
extern const struct bn_stock *addsub_stock;

/* Where any other call goes, or NULL if that must be found each time. */
extern void *_Atomic addsub_onward[CALL_COUNT];

/* The primary library's four, served and counted as the switches say. */
extern bn_fn *const addsub_routes[CALL_COUNT];

#pragma GCC visibility pop

/* NULL if add/sub is left to that library. */
const struct addsub_plan *addsub_plan_in_use(const struct libcrypto *lib);

#endif
