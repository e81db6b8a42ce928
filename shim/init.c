/* Start-up and exit: when we look for libcrypto, and when we report. */
#include <unistd.h>

#include "compiler.h"
#include "discover.h"
#include "libcrypto/object.h"
#include "report/report.h"

static int started;

/*
 * The C runtime's _init calls this profiling hook in every shared object, after relocation and
 * before the object's constructors, at start-up and inside dlopen alike. That is the one moment
 * when a late library is complete and no thread can be running it. Wrapping dlopen instead would
 * change whose run path it searches.
 *
 * So the jumps are written now, at a copied page each, and not at a function's first call: by then
 * another thread may be running it.
 */
SHIM_EXPORT void __gmon_start__(void);
void __gmon_start__(void)
{
    const void *caller = __builtin_return_address(0);
    if (object_self_holds(caller)) /* if we were loaded late, the others may long be running */
        return;
    if (started || environ) /* else libc itself has not started yet */
        discover(caller);
}

/* For programs that define the profiling hook themselves. */
__attribute__((constructor)) static void start(void)
{
    started = 1;
    discover(NULL);
}

__attribute__((destructor)) static void stop(void)
{
    report_write(AT_EXIT);
}
