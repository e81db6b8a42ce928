/*
 * Ends the process when blinding is forced and an RSA private-key operation succeeds without
 * passing through our wrappers, as it does with a FIPS, engine or hardware key.
 */
#ifndef SHIM_HOOKS_BLINDING_GUARD_H
#define SHIM_HOOKS_BLINDING_GUARD_H

#include "compiler.h"
#include "libcrypto/library.h"

/* The wrappers raise this on every operation. */
extern SHIM_THREAD_LOCAL unsigned guard_passes;

/* Returns whether the library's entry points could be redirected. */
int guard_install(const struct libcrypto *lib);

#endif
