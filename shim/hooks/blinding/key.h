/*
 * Whether blinding would leave a key's results right.
 *
 * libcrypto multiplies the input by r^e and the output by 1/r, which cancel only if e is the true
 * public exponent. A program that turns blinding off may hold no e, or a placeholder.
 */
#ifndef SHIM_HOOKS_BLINDING_KEY_H
#define SHIM_HOOKS_BLINDING_KEY_H

#include "libcrypto/library.h"

typedef struct rsa_st RSA;

enum key_verdict {
    KEY_BLINDABLE,
    KEY_NOT_PRIVATE, /* nothing to compare e with: the private half is in a token, or to come */
    KEY_EXPONENT_MISSING,
    KEY_EXPONENT_ZERO,
    KEY_EXPONENT_WRONG,
    KEY_VERDICTS,
};

/* Takes about as long as a signature, and leaves on the stack what one leaves. */
enum key_verdict blinding_key_check(const struct libcrypto *lib, const RSA *rsa);

/* For where stock would not have touched the key. It takes 9 KiB of stack. */
enum key_verdict blinding_key_check_and_wipe(const struct libcrypto *lib, const RSA *rsa);

#endif
