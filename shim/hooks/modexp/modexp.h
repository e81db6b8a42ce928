/* SHIM_MODEXP: what the report needs of it. */
#ifndef SHIM_HOOKS_MODEXP_H
#define SHIM_HOOKS_MODEXP_H

#include "kernels/modexp/modexp.h"
#include "libcrypto/library.h"

/* Whether the library's kernel takes such jobs on moduli of this length. */
bool modexp_serves(const struct libcrypto *lib, enum modexp_job job, size_t limbs);

#endif
