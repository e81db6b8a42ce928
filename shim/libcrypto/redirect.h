/*
 * Sends every call of a libcrypto function to ours, by a jump written in this process's memory.
 *
 * A debugger's breakpoint in the first five bytes prevents the jump, and so may one in other code
 * that we read: set it once the library has loaded, or in hardware. Stubs have no unwind records,
 * so a backtrace may end in one.
 */
#ifndef SHIM_LIBCRYPTO_REDIRECT_H
#define SHIM_LIBCRYPTO_REDIRECT_H

#include "compiler.h"
#include "libcrypto/code.h"
#include "libcrypto/library.h"

/* How a replacement that serves several libraries learns which one was called. */
enum context_passing {
    CONTEXT_NONE,
    CONTEXT_FOURTH_ARGUMENT, /* for functions of three arguments; the fastest */
    CONTEXT_THREAD,          /* in redirect_context, which the replacement must read first */
};

extern SHIM_THREAD_LOCAL void *redirect_context;

/* The slot of the one library that is redirected though it is no libcrypto. */
enum { REDIRECT_LIBC_SLOT = LIBCRYPTO_SLOTS };

struct redirect {
    void *target; /* the function's first byte; NULL fails the whole set */
    void *replacement;
    void **original; /* if not NULL, receives a function that does what the target did */
    enum context_passing passing;
    void *context;
};

/*
 * Installs all of the redirects and returns NULL, or changes nothing and returns the reason.
 * Call it only while the library is being attached, and at most once for a target.
 *
 * A target must go on to unknown code (see code.h). Some callers may hold an inlined copy, so a
 * replacement must be right even if it sees only part of the calls.
 */
const char *redirect_install(const struct libcrypto *lib, const struct redirect *redirects,
                             size_t count);

/* The same for functions that call nothing, whose callers are known to keep to the ABI. */
const char *redirect_install_leaves(const struct libcrypto *lib, const struct redirect *redirects,
                                    size_t count);

/*
 * Redirects any one function while `experiment` runs. The redirect passes a context, which the
 * experiment gets too. Its replacement must not return, since the caller may count on registers.
 */
const char *redirect_during(const struct libcrypto *lib, const struct redirect *redirect,
                            void (*experiment)(void *context));

/* The pages that are writable for now. It has room for every redirect that a library gets. */
struct redirect_batch {
    size_t count;
    struct page_span {
        uintptr_t start, end;
    } open[48];
    struct code_memory memory;
};

/*
 * Between these two, redirects share a page of stubs and the system calls that make code writable.
 * Each takes effect at once, but the code is sealed only at the end. An inner batch joins the
 * outer.
 */
void redirect_begin(struct redirect_batch *batch);
void redirect_end(struct redirect_batch *batch);

/* Frees the stubs of a library that has been unloaded. */
void redirect_release(const struct libcrypto *lib);

#endif
