/* Lone Montgomery products of RSA's lengths, above all blinding's, on the exponentiation kernel. */
#ifndef SHIM_HOOKS_MODEXP_MONTGOMERY_H
#define SHIM_HOOKS_MODEXP_MONTGOMERY_H

#include "hooks/modexp/call.h"

/* Does nothing if the kernel has no such product, or libcrypto's is not found for certain. */
void montgomery_attach(const struct libcrypto *lib, const struct modexp_server *server);

#endif
