/* What a report says about one process. docs/shim.md lists the fields. */
#ifndef SHIM_DESCRIBE_H
#define SHIM_DESCRIBE_H

#include "report/report.h"

/* Each needs a library in the registry. The JSON is one line. */
report_format describe_as_json, describe_as_text;

/* Brings what `shimbench status` reads up to date. */
void describe_live(void);

#endif
