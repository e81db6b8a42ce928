/* One libcrypto in this process: what it is, and how far we reach into it. */
#ifndef SHIM_LIBCRYPTO_LIBRARY_H
#define SHIM_LIBCRYPTO_LIBRARY_H

#include "libcrypto/object.h"

/* A hook keeps its state in an array of this length, indexed by slot. */
#define LIBCRYPTO_SLOTS 8

enum reach {
    REACH_NONE,     /* we stepped aside */
    REACH_EXTERNAL, /* other objects' BN_* calls reach us */
    REACH_INTERNAL, /* libcrypto's own do too */
};

struct libcrypto {
    struct object object;
    size_t slot;
    const char *path;          /* gone when it is unloaded, unless libcrypto_keep_path was called */
    char version[64];          /* "3.0.19"; a fork's name comes first */
    unsigned long version_num; /* 0xMNN00PP0, as OpenSSL_version_num gives it */
    int supported;             /* OpenSSL 3 or 4 with the BIGNUM of bignum.h */
    int link_time_optimised;   /* a label for people, on which nothing may depend */
    const char *unpatchable;   /* why none of its code may be rewritten, or NULL */

    int attached;      /* the hooks have been set up for it */
    const char *limit; /* why the reach is less than full, or NULL */
    enum reach reach;
    int word_loops; /* whether bn_add_words and bn_sub_words reach us */
};

/* Whether the object is OpenSSL's libcrypto or a fork of it, under any file name. */
int libcrypto_is(const struct object *object);

/* Fills in the version, and decides what is supported and patchable. */
void libcrypto_identify(struct libcrypto *lib);

/* Resolves the path's links, at a system call for each part, and makes it outlast the library. */
void libcrypto_keep_path(struct libcrypto *lib);

/* The library's own function, never our hook or another library's. NULL if it has none. */
static inline void *libcrypto_function(const struct libcrypto *lib, const char *name)
{
    return object_function(&lib->object, name);
}

#endif
