#include "discover.h"

#include <errno.h>
#include <string.h>

#include "describe.h"
#include "hooks/addsub/addsub.h"
#include "hooks/blinding/blinding.h"
#include "hooks/family.h"
#include "hooks/libc.h"
#include "libcrypto/redirect.h"
#include "libcrypto/registry.h"
#include "options.h"
#include "report/count.h"
#include "report/live.h"
#include "report/message.h"
#include "report/origin.h"
#include "report/report.h"
#include "report/witness.h"

static void prepare_report(bool before_main)
{
    origin_note();
    libc_watch(before_main);
}

static void configure(void)
{
    witness(SAW_LIBCRYPTO);
    options_read();
    if (option_report()) {
        prepare_report(false);
        const bool readable = strcmp(option_report(), "stderr") == 0;
        report_start(option_report(), readable ? describe_as_text : describe_as_json);
    }
}

static void attach(struct libcrypto *lib)
{
    static int configured;
    if (!configured) {
        configure();
        configured = 1; /* only now: the child of a fork meanwhile has to start again */
    }
    if (shim_counting)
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
    if (option_report_is_set()) /* else the program may still set it before it loads libcrypto */
        prepare_report(true);
}

void discover(const void *initialising)
{
    static const struct registry_events events = {attach, modules_changed, primary_changed};
    int saved = errno;
    start();
    if (initialising)
        libc_follow(initialising);
    registry_update(initialising, &events);
    errno = saved;
}
