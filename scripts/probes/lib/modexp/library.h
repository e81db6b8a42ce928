/* The library that a process of modexp.c times. */
#ifndef PROBES_MODEXP_LIBRARY_H
#define PROBES_MODEXP_LIBRARY_H

static enum library { OPENSSL, BORINGSSL, IPP, CRYPTO_MB } library;

#endif
