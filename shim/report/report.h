/* SHIM_REPORT: what the shim reached and counted. docs/shim.md lists the fields. */
#ifndef SHIM_REPORT_H
#define SHIM_REPORT_H

/* At exit. Writes our line if that is safe, and, with no ancestor left, those that others left. */
void report_write(void);

#endif
