/*
 * Faults for the gate to catch, linked into a copy of libshim.so after the shim's own objects.
 *
 * By default one signature in PLANT_EVERY is computed twice. That is 1/PLANT_EVERY more
 * work whatever the host's speed, all of it in the user time that `openssl speed` divides by.
 * With PLANT_IGNORED="NAME" the shim silently ignores that variable instead.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#ifdef PLANT_IGNORED

/* Hidden, so that only the shim's own calls come here. */
__attribute__((visibility("hidden"))) char *secure_getenv(const char *name)
{
    return strcmp(name, PLANT_IGNORED) == 0 ? NULL : getenv(name);
}

#else

#ifndef PLANT_EVERY
#define PLANT_EVERY 20
#endif

typedef int private_op(int length, const unsigned char *from, unsigned char *to, void *rsa,
                       int padding);

static private_op *stock;

static int slow_sign(int length, const unsigned char *from, unsigned char *to, void *rsa,
                     int padding)
{
    static _Thread_local unsigned calls = PLANT_EVERY / 2; /* so that a short run rounds fairly */
    if (++calls % PLANT_EVERY == 0)
        stock(length, from, to, rsa, padding);
    return stock(length, from, to, rsa, padding);
}

__attribute__((constructor)) static void plant(void)
{
    void *(*method)(void) = dlsym(RTLD_DEFAULT, "RSA_PKCS1_OpenSSL");
    private_op *(*get)(const void *) = dlsym(RTLD_DEFAULT, "RSA_meth_get_priv_enc");
    int (*set)(void *, private_op *) = dlsym(RTLD_DEFAULT, "RSA_meth_set_priv_enc");
    if (!method || !get || !set)
        return;
    stock = get(method());
    set(method(), slow_sign);
}

#endif
