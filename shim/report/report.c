#include "report/report.h"

#include <stdio.h>
#include <stdlib.h>

#include "report/counters.h"
#include "report/file.h"
#include "report/witness.h"

static report_format *format;

static void add_line(const struct tally *tally, void *out)
{
    format(out, tally);
}

/* A child's own line. It fails quietly, since an ancestor can still write it. */
static bool write_own(const struct tally *tally)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (out)
        format(out, tally);
    const bool written = out && !fclose(out) && report_file_try(text, length);
    if (written)
        witness(CHILD_REPORTED);
    free(text);
    return written;
}

void report_write(report_format *chosen, bool sandboxed)
{
    format = chosen;
    const bool has_its_line = !sandboxed && counters_offer(write_own);
    if (!counters_leave(has_its_line))
        return;
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (out)
        counters_collect(add_line, out);
    const bool written = out && !fclose(out) && report_file_append(text, length);
    witness(written ? REPORTED : COULD_NOT_REPORT);
    free(text);
}
