/* What a report says about one process. docs/shim.md lists the fields. */
#ifndef SHIM_DESCRIBE_H
#define SHIM_DESCRIBE_H

#include <stdio.h>

#include "report/counters.h"

/* Each needs a library in the registry. The JSON is one line. */
void describe_as_json(FILE *out, const struct tally *tally);
void describe_as_text(FILE *out, const struct tally *tally);

/* Brings what `shimbench status` reads up to date. */
void describe_live(void);

#endif
