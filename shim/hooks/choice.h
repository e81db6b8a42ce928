/*
 * How every family's kernel is chosen. A kernel that its variable names is forced: it runs, or the
 * process ends. Otherwise the family's table picks one for choice_features().
 */
#ifndef SHIM_HOOKS_CHOICE_H
#define SHIM_HOOKS_CHOICE_H

#include "families.h"
#include "libcrypto/library.h"

/* The row of the kernel that the family's variable names, or -1. Refuses one that can't run. */
int choice_forced(enum family family);

/* cpu_features(), less what the user hides from this library with OPENSSL_ia32cap. */
unsigned choice_features(const struct libcrypto *lib);

/*
 * Why the family's table picks no kernel for these features. `unmasked` is the `needs` of the
 * kernel that it picks for cpu_features(), or 0.
 */
const char *choice_why_none(enum family family, unsigned features, unsigned unmasked);

/* NULL if this CPU can run the kernel, or else what it lacks. */
const char *choice_obstacle(struct kernel_id kernel);

#endif
