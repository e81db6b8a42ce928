/*
 * What `shimbench status` reads from a running process, through /proc/PID/mem: a few facts, and the
 * counts. It is all plain memory, so no file can be truncated under it and no descriptor is held.
 * scripts/shimbench/system/beacon.py is the reader.
 */
#ifndef SHIM_REPORT_LIVE_H
#define SHIM_REPORT_LIVE_H

#include <stddef.h>

#include "report/counter.h"

/* Starts counting, here and in forks to come. Without memory, each process has its own only. */
void live_start(void);

/* Makes no system call. */
void live_count(enum counter counter);

/* Named as a field of the report. Both strings must last; the value may be NULL. */
struct fact {
    const char *name, *value;
};

enum { LIVE_FACTS = 32 };

/* Says what the shim does in the library that holds this address. Calls must not overlap. */
void live_publish(const void *library, const struct fact *facts, size_t count);

#endif
