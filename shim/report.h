/* SHIM_REPORT: what the shim reached and counted. docs/shim.md lists the fields. */
#ifndef SHIM_REPORT_H
#define SHIM_REPORT_H

/* Starts counting if a report is wanted. Ends the process if the file can't be written. */
void report_start(void);

/* Writes the report, if one was started. */
void report_write(void);

#endif
