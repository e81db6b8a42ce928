/* What the process was when it started. Servers later change their folder and their title. */
#ifndef SHIM_REPORT_ORIGIN_H
#define SHIM_REPORT_ORIGIN_H

/* Only the first call does anything. */
void origin_note(void);

const char *origin_program(void);

/* The name as an absolute path, in new memory. NULL sets errno. */
char *origin_path(const char *name);

#endif
