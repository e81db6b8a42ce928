/* Which process writes which lines of the report, at exit. */
#ifndef SHIM_REPORT_H
#define SHIM_REPORT_H

#include <stdbool.h>
#include <stdio.h>

#include "report/counters.h"

typedef void report_format(FILE *out, const struct tally *tally);

/*
 * Writes our line, and, with no ancestor left, those that others left. A process that may be
 * `sandboxed` leaves its own to an ancestor, if one runs. Counting must be on.
 */
void report_write(report_format *format, bool sandboxed);

#endif
