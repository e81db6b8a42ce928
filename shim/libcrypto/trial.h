/*
 * Learns how a hidden function is called, without calling it.
 *
 * A compiler that sees all of a function's callers may split it, clone it, or drop and reorder its
 * arguments. A call of ours would then be a guess. So an export, whose signature is fixed, makes
 * the call, and is stopped as the hidden function is entered.
 */
#ifndef SHIM_LIBCRYPTO_TRIAL_H
#define SHIM_LIBCRYPTO_TRIAL_H

#include "libcrypto/library.h"

enum { TRIAL_ARGUMENTS = 5 };

struct trial {
    const char *caller; /* an export that takes no lock and allocates nothing on the way */
    void *given[TRIAL_ARGUMENTS];
    void *callee;

    void *received[TRIAL_ARGUMENTS]; /* all NULL if the callee was not entered */
    uintptr_t stack_low, stack_high; /* the caller's frame lay between these */
};

/* Returns NULL, or why it could not be run. Only while the library is being attached. */
const char *trial_run(const struct libcrypto *lib, struct trial *trial);

#endif
