#include "discover.h"

#include <errno.h>

#include "describe.h"
#include "hooks/addsub/addsub.h"
#include "hooks/blinding/blinding.h"
#include "hooks/family.h"
#include "hooks/sandbox.h"
#include "libcrypto/redirect.h"
#include "libcrypto/registry.h"
#include "options.h"
#include "report/file.h"
#include "report/live.h"
#include "report/message.h"
#include "report/witness.h"

static void configure(void)
{
    witness(SAW_LIBCRYPTO);
    options_read();
    if (option_report()) {
        report_file_start(option_report());
        sandbox_watch();
    }
}

static void attach(struct libcrypto *lib)
{
    static int configured;
    if (!configured) {
        configure();
        configured = 1; /* only now: the child of a fork meanwhile has to start again */
    }
    if (option_report())
        libcrypto_keep_path(lib);
    struct redirect_batch batch;
    redirect_begin(&batch);
    blinding_attach(lib);
#define ATTACH(NAME, name, ...) name##_attach(lib);
    FAMILIES(ATTACH)
    redirect_end(&batch);
}

static void modules_changed(void)
{
    blinding_check_modules();
    describe_live();
}

static void primary_changed(void)
{
    addsub_follow_primary();
    describe_live();
}

/* Before main, and before the program can have forked. */
static void start(void)
{
    static bool started;
    if (started)
        return;
    started = true;
    message_start();
    live_start();
}

void discover(const void *initialising)
{
    static const struct registry_events events = {attach, modules_changed, primary_changed};
    int saved = errno;
    start();
    registry_update(initialising, &events);
    errno = saved;
}
