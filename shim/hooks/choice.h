/*
 * How every family's kernel is chosen. A kernel that its variable names is forced: it runs, or the
 * process ends. Otherwise the family's table picks one for choice_features().
 */
#ifndef SHIM_HOOKS_CHOICE_H
#define SHIM_HOOKS_CHOICE_H

#include "families.h"

/* What a family does in one libcrypto. */
struct kernel_use {
    const char *kernel;  /* NULL if none runs */
    const char *why_not; /* then the reason, unless it was switched off */
};

/* The row of the kernel that the family's variable names, or -1. Refuses one that can't run. */
int choice_forced(enum family family);

/* cpu_features(), less what the user hides from libcrypto with OPENSSL_ia32cap. */
unsigned choice_features(void);

/* NULL if this CPU can run the kernel, or else what it lacks. */
const char *choice_obstacle(struct kernel_id kernel);

#endif
