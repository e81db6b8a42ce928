#include "libcrypto/library.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libcrypto/bignum.h"

/* Arguments of OpenSSL_version. */
enum { VERSION_TEXT = 0, VERSION_CFLAGS = 1 };

int libcrypto_is(const struct object *object)
{
    /* A program's own definitions come before any preload, and are not ours to change. */
    return object->name[0] && object_function(object, "BN_add") &&
           object_function(object, "BN_new");
}

/* Of -flto and -fno-lto, the last one counts. */
static int link_time_optimised(const char *flags)
{
    int on = 0;
    for (const char *flag = flags; (flag = strstr(flag, " -f")); flag++)
        if (strncmp(flag, " -flto", 6) == 0)
            on = 1;
        else if (strncmp(flag, " -fno-lto", 9) == 0)
            on = 0;
    return on;
}

void libcrypto_keep_path(struct libcrypto *lib)
{
    static char *buffers[LIBCRYPTO_SLOTS]; /* never freed: another thread may be reporting */
    if (!buffers[lib->slot])
        buffers[lib->slot] = calloc(1, PATH_MAX);
    char *path = buffers[lib->slot];
    if (path && !realpath(lib->object.name, path))
        snprintf(path, PATH_MAX, "%s", lib->object.name);
    lib->path = path ? path : "libcrypto";
}

/* Returns whether the text is OpenSSL's, of which only the number is kept. */
static int read_version(struct libcrypto *lib, const char *text)
{
    static const char openssl[] = "OpenSSL ";
    const int is_openssl = strncmp(text, openssl, sizeof openssl - 1) == 0;
    text += is_openssl ? sizeof openssl - 1 : 0;
    size_t length = 0;
    for (; length + 1 < sizeof lib->version && text[length]; length++) {
        if (is_openssl && text[length] == ' ')
            break;
        lib->version[length] = text[length];
    }
    lib->version[length] = '\0';
    return is_openssl;
}

void libcrypto_identify(struct libcrypto *lib)
{
    const char *(*describe)(int) = libcrypto_function(lib, "OpenSSL_version");
    unsigned long (*number)(void) = libcrypto_function(lib, "OpenSSL_version_num");
    if (!describe)
        describe = libcrypto_function(lib, "SSLeay_version");
    const char *text = describe ? describe(VERSION_TEXT) : "unknown";
    const char *flags = describe ? describe(VERSION_CFLAGS) : "";
    const int is_openssl = read_version(lib, text);
    lib->version_num = number ? number() : 0;

    lib->link_time_optimised = link_time_optimised(flags);

    const unsigned long major = lib->version_num >> 28;
    if (!is_openssl || major < 3 || major > 4)
        lib->limit = "it is not OpenSSL 3.x or 4.x";
    else if (!bignum_layout_matches(&lib->object))
        lib->limit = "its BIGNUM is not the one that the shim knows";
    else
        lib->supported = 1;
    lib->unpatchable = lib->limit;
}
