/* One-line messages on standard error. The shim never writes to standard output. */
#ifndef SHIM_MESSAGE_H
#define SHIM_MESSAGE_H

void shim_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Ends the process with status 2. Exit handlers don't run: libcrypto may be half started. */
_Noreturn void shim_refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
