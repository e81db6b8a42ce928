/* What a report says about one process. docs/shim.md lists the fields. */
#ifndef SHIM_REPORT_FORMAT_H
#define SHIM_REPORT_FORMAT_H

#include <stdio.h>

#include "libcrypto/library.h"
#include "report/counters.h"

/* One line. */
void report_as_json(FILE *out, const struct libcrypto *lib, const struct tally *tally);

void report_as_text(FILE *out, const struct libcrypto *lib, const struct tally *tally);

#endif
