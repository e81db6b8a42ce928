#include "report/report.h"

#include <stdio.h>
#include <stdlib.h>

#include "libcrypto/registry.h"
#include "report/counters.h"
#include "report/file.h"
#include "report/format.h"
#include "report/sandbox.h"
#include "report/witness.h"

/* The library that the report is about: the first that we work in, or else the first. */
static const struct libcrypto *subject(void)
{
    for (size_t slot = 0; registry_at(slot); slot++)
        if (registry_at(slot)->supported)
            return registry_at(slot);
    return registry_at(0);
}

static void format(const struct tally *tally, void *out)
{
    (report_file_is_stderr() ? report_as_text : report_as_json)(out, subject(), tally);
}

/* A child's own line. It fails quietly, since an ancestor can still write it. */
static bool write_own(const struct tally *tally)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (out)
        format(tally, out);
    const bool written = out && !fclose(out) && report_file_try(text, length);
    if (written)
        witness(CHILD_REPORTED);
    free(text);
    return written;
}

void report_write(void)
{
    if (!shim_counting || !subject())
        return;
    const bool has_its_line = !sandbox_suspected() && counters_offer(write_own);
    if (!counters_leave(has_its_line))
        return;
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (out)
        counters_collect(format, out);
    const bool written = out && !fclose(out) && report_file_append(text, length);
    witness(written ? REPORTED : COULD_NOT_REPORT);
    free(text);
}
