/* SHIM_ADDSUB: what the exported BN_* functions and the report need of it. */
#ifndef SHIM_HOOKS_ADDSUB_H
#define SHIM_HOOKS_ADDSUB_H

#include <stdbool.h>

#include "hooks/addsub/bignum.h"
#include "libcrypto/library.h"

/* Points the exports at the registry's primary library. */
void addsub_follow_primary(void);

/* Whether they point at any. */
bool addsub_has_primary(void);

/* That library's functions, if a call needs nothing but bn_serve; else NULL. */
extern const struct bn_stock *_Atomic addsub_direct __attribute__((visibility("hidden")));

/* Any other call of an export. */
int addsub_route(BIGNUM *r, const BIGNUM *a, const BIGNUM *b, enum bn_call call);

/* NULL if add/sub is left to that library. */
const struct addsub_plan *addsub_plan_in_use(const struct libcrypto *lib);

#endif
