/*
 * One-line messages on the standard error that the process started with. If descriptor 2 has since
 * become another file, which may hold data, they are dropped. Nothing goes to standard output.
 */
#ifndef SHIM_REPORT_MESSAGE_H
#define SHIM_REPORT_MESSAGE_H

#include <stdbool.h>
#include <stddef.h>

/* Notes which file standard error is. Call it before main. */
void message_start(void);

/* Keeps that file within reach, where that does no harm, even if the program closes it. */
void message_keep_stderr(void);

bool message_write(const char *text, size_t length);

/* As strerror, but without loading a translation, which takes memory and system calls. */
const char *message_of_error(int error);

void shim_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Ends the process with status 2. Exit handlers don't run: libcrypto may be half started. */
_Noreturn void shim_refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
