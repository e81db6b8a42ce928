/* Start-up and exit: when we look for libcrypto, and what happens to each one we find. */
#include <errno.h>
#include <unistd.h>

#include "compiler.h"
#include "hooks/hooks.h"
#include "libcrypto/registry.h"
#include "options.h"
#include "report.h"

static int started;

static void attach(struct libcrypto *lib)
{
    static int configured;
    if (!configured) {
        configured = 1;
        options_read();
        report_start();
    }
    blinding_attach(lib);
    addsub_attach(lib);
    modexp_attach(lib);
    inverse_attach(lib);
}

void shim_discover(const void *initialising)
{
    static const struct registry_events events = {attach, blinding_check_modules,
                                                  addsub_follow_primary};
    int saved = errno;
    registry_update(initialising, &events);
    errno = saved;
}

/*
 * The C runtime's _init calls this profiling hook in every shared object, after relocation and
 * before the object's constructors, at start-up and inside dlopen alike. That is the one moment
 * when a late library is complete and no thread can be running it. Wrapping dlopen instead would
 * change whose run path it searches.
 */
SHIM_EXPORT void __gmon_start__(void);
void __gmon_start__(void)
{
    const void *caller = __builtin_return_address(0);
    if (object_self_holds(caller)) /* if we were loaded late, the others may long be running */
        return;
    if (started || environ) /* else libc itself has not started yet */
        shim_discover(caller);
}

/* For programs that define the profiling hook themselves. */
__attribute__((constructor)) static void start(void)
{
    started = 1;
    shim_discover(NULL);
}

__attribute__((destructor)) static void stop(void)
{
    report_write();
}
