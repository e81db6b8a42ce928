/*
 * What start-up and the report need from the hooks.
 *
 * An attach function runs once for each libcrypto, supported or not, and usually before that
 * library's own initialisers. It must leave no trace in it: above all no allocation through
 * CRYPTO_malloc, after which the program's CRYPTO_set_mem_functions would fail.
 */
#ifndef SHIM_HOOKS_HOOKS_H
#define SHIM_HOOKS_HOOKS_H

#include "hooks/choice.h"
#include "kernels/addsub/addsub.h"
#include "kernels/modexp/modexp.h"
#include "libcrypto/library.h"

void blinding_attach(struct libcrypto *lib);
/* Ends the process if blinding is forced and a module might get round it unnoticed. */
void blinding_check_modules(void);
/* How blinded operations are told from others; NULL if operations can't be counted. */
const char *blinding_observed_by(const struct libcrypto *lib);

void addsub_attach(struct libcrypto *lib);
/* Points the exported BN_* hooks at the registry's primary library. */
void addsub_follow_primary(void);
/* NULL if add/sub is left to that library. */
const struct addsub_plan *addsub_plan_in_use(const struct libcrypto *lib);

void inverse_attach(struct libcrypto *lib);
struct kernel_use inverse_use(const struct libcrypto *lib);

void modexp_attach(struct libcrypto *lib);
struct kernel_use modexp_use(const struct libcrypto *lib);
/* Whether that kernel takes such jobs on moduli of this length. */
bool modexp_serves(const struct libcrypto *lib, enum modexp_job job, size_t limbs);

/* Attaches every hook to any new library; `initialising` is as for registry_update. */
void hooks_discover(const void *initialising);

#endif
