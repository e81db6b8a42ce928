/* GMP as an optional peer: loaded at run time, so a probe builds and runs without it. */
#ifndef PROBES_PEERS_GMP_H
#define PROBES_PEERS_GMP_H

#include <dlfcn.h>
#include <stddef.h>

#include "../lib/worker.h"

#define GMP_MISSING "libgmp.so.10 was not found (Debian: libgmp10)"

/* An mpz_t, whose layout is part of GMP's ABI. */
typedef struct {
    int allocated, size;
    void *limbs;
} gmp_integer;

typedef void gmp_binary(gmp_integer *r, const gmp_integer *a, const gmp_integer *b);

/* NULL where GMP is not installed. mpz_add is exported as "__gmpz_add". */
static inline void *gmp_symbol(const char *name)
{
    static void *library;
    if (!library)
        library = dlopen("libgmp.so.10", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return NULL;
    void *symbol = dlsym(library, name);
    if (!symbol)
        worker_fail(dlerror());
    return symbol;
}

static inline void gmp_init(gmp_integer *z)
{
    ((void (*)(gmp_integer *))gmp_symbol("__gmpz_init"))(z);
}

static inline void gmp_clear(gmp_integer *z)
{
    ((void (*)(gmp_integer *))gmp_symbol("__gmpz_clear"))(z);
}

/* Sets an initialised z from little-endian bytes. */
static inline void gmp_from_bytes(gmp_integer *z, const unsigned char *bytes, size_t length)
{
    typedef void import(gmp_integer *, size_t, int, size_t, int, size_t, const void *);
    ((import *)gmp_symbol("__gmpz_import"))(z, length, -1, 1, 0, 0, bytes);
}

static inline int gmp_compare(const gmp_integer *a, const gmp_integer *b)
{
    return ((int (*)(const gmp_integer *, const gmp_integer *))gmp_symbol("__gmpz_cmp"))(a, b);
}

#endif
