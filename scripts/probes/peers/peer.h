/* Loads a peer library: NAME.so, in the directory that a study gives a probe. See
 * scripts/shimbench/measure/peers.py.
 */
#ifndef PROBES_PEER_H
#define PROBES_PEER_H

#include <dlfcn.h>
#include <limits.h>

#include "../lib/worker.h"

static void *peer_library;

/* A process has one peer. RTLD_DEEPBIND keeps BoringSSL's calls to itself out of OpenSSL, which
 * exports the same names. */
static inline void peer_load(const char *directory, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.so", directory, name);
    peer_library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
    if (!peer_library)
        worker_fail(dlerror());
}

static inline void *peer_symbol(const char *name)
{
    void *symbol = dlsym(peer_library, name);
    if (!symbol)
        worker_fail(dlerror());
    return symbol;
}

/* The peer's function of this name, with the type that the name is declared with here. Each
 * use looks it up once, so that no peer is timed in dlsym. */
#define PEER(name)                                                                                 \
    __extension__({                                                                                \
        static __typeof__(name) *found;                                                            \
        found ? found : (found = (__typeof__(name) *)peer_symbol(#name));                          \
    })

#endif
