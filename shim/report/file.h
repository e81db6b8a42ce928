/* Where SHIM_REPORT sends the report, wherever and whoever the process is by then. */
#ifndef SHIM_REPORT_FILE_H
#define SHIM_REPORT_FILE_H

#include <stdbool.h>
#include <stddef.h>

/* Starts counting for a path, or "stderr". Ends the process if the file can't be written. */
void report_file_start(const char *name);

bool report_file_is_stderr(void);

/* Sets errno if it fails. */
bool report_file_try(const char *text, size_t length);

/* If the file can't be written after all, the text goes to standard error with a warning. */
bool report_file_append(const char *text, size_t length);

#endif
