/* SHIM_BLINDING. */
#ifndef SHIM_HOOKS_BLINDING_H
#define SHIM_HOOKS_BLINDING_H

#include "hooks/blinding/key.h"

/* As a family's attach function: see hooks/family.h. */
void blinding_attach(struct libcrypto *lib);

/* Ends the process if blinding is forced and a module might get round it unnoticed. */
void blinding_check_modules(void);

/* How blinded operations are told from others; NULL if operations can't be counted. */
const char *blinding_observed_by(const struct libcrypto *lib);

/* RSA_blinding_on and RSA_blinding_off, for a key of this library. */
int blinding_turn_on(const struct libcrypto *lib, RSA *rsa, void *ctx);
void blinding_turn_off(const struct libcrypto *lib, RSA *rsa);

#endif
