/* How a hook counts: for `shimbench status`, and for the report if there is one. */
#ifndef SHIM_REPORT_COUNT_H
#define SHIM_REPORT_COUNT_H

#include "compiler.h"
#include "report/counter.h"

extern int shim_counting; /* whether a report is to be written */

/* For an operation that takes microseconds. It costs two additions that no other thread contends.
 */
void count_always(enum counter counter);

/* For a brief one, or one whose number depends on a secret: only for a report. */
static inline void count(enum counter counter)
{
    if (SHIM_UNLIKELY(shim_counting))
        count_always(counter);
}

#endif
