/* Where SHIM_REPORT sends the report, wherever and whoever the process is by then. */
#ifndef SHIM_REPORT_FILE_H
#define SHIM_REPORT_FILE_H

#include <stdbool.h>
#include <stddef.h>

/* Opens a path, or "stderr". Sets errno if it fails. */
bool report_file_start(const char *name);

/*
 * The text starts with a newline, which is left out unless the file ends in a torn line. Sets errno
 * if it fails.
 */
bool report_file_try(const char *text, size_t length);

/* Likewise, but if that fails the text goes to standard error, after a warning. */
bool report_file_append(const char *text, size_t length);

#endif
