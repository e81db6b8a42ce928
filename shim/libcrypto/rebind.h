/* Points the imports of a name that we export at what the loader would have chosen without us. */
#ifndef SHIM_LIBCRYPTO_REBIND_H
#define SHIM_LIBCRYPTO_REBIND_H

#include <stdbool.h>

#include "libcrypto/loaded.h"

struct rebinding {
    const struct loaded *loaded;
    const char *name;
    void *global;   /* the first definition in the global scope after ours, or NULL */
    void *served;   /* the one whose users stay with our export, or NULL */
    bool preceded;  /* there is one before ours */
    bool ambiguous; /* there are several after it */
};

/* Does so in the objects from `first` on. Ends the process if it can't, and calls would stray. */
void rebind(const struct rebinding *rebinding, size_t first);

/* Whether the library's calls to its own BN_uadd go through the loader, and so to us. */
int rebind_calls_reach_us(const struct object *library);

#endif
