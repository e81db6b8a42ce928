/* Which process writes which lines of the report, and when. */
#ifndef SHIM_REPORT_H
#define SHIM_REPORT_H

#include <stdbool.h>

#include "report/tallies.h"
#include "report/text.h"

enum occasion {
    AT_EXIT,
    AT_HASTY_EXIT, /* _exit, perhaps in a signal handler or the child of a vfork */
    AT_SANDBOX,    /* the last moment before a filter that rules writing out */
};

typedef void report_format(struct text *out, const struct tally *tally, enum occasion occasion);

/* Starts counting for a path, or "stderr". If it can't be written, it warns and counts nothing. */
void report_start(const char *name, report_format *format);

/*
 * With no ancestor left, writes our line and those that others left. Otherwise it writes ours only
 * at a normal exit outside a sandbox, and else leaves it to the ancestor.
 */
void report_write(enum occasion occasion);

/* Whether this is known to be the child of a vfork. */
bool report_is_in_vfork(void);

/* The process has taken the step that comes before a filter, which we may then not see. */
void report_suspect_sandbox(void);

#endif
