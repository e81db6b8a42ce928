/*
 * Notices a seccomp filter that is installed through libc, as libseccomp does it.
 *
 * PR_SET_NO_NEW_PRIVS does not count as one: servers such as haproxy set that alone, and must still
 * be measured. A filter that goes unnoticed costs only an untimed run.
 */
#ifndef PROBES_CONFINEMENT_H
#define PROBES_CONFINEMENT_H

#include <stdbool.h>

/* Whether this process has asked for a filter since its last exec. Makes no system call. */
bool confined(void);

#endif
