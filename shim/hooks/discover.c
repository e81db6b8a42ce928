/* What happens to each libcrypto that is found, whether by start-up or by a call of a hook. */
#include <errno.h>

#include "hooks/hooks.h"
#include "libcrypto/registry.h"
#include "options.h"
#include "report/file.h"
#include "report/message.h"
#include "report/witness.h"

static void attach(struct libcrypto *lib)
{
    static int configured;
    if (!configured) {
        configured = 1;
        witness(SAW_LIBCRYPTO);
        options_read();
        report_file_start();
    }
    blinding_attach(lib);
    addsub_attach(lib);
    modexp_attach(lib);
    inverse_attach(lib);
}

void hooks_discover(const void *initialising)
{
    static const struct registry_events events = {attach, blinding_check_modules,
                                                  addsub_follow_primary};
    int saved = errno;
    message_start();
    registry_update(initialising, &events);
    errno = saved;
}
