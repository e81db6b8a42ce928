/*
 * Whether a system call might kill this process. Asking the kernel would itself be one, so we
 * watch the two functions of libc through which a program installs a seccomp filter.
 */
#ifndef SHIM_HOOKS_SANDBOX_H
#define SHIM_HOOKS_SANDBOX_H

#include <stdbool.h>

/* Redirects libc's prctl and syscall, in this process and its forks. Call it at most once. */
void sandbox_watch(void);

/* False only if the watch is on and has seen no step towards a filter. Makes no system call. */
bool sandbox_suspected(void);

#endif
