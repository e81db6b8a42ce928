/*
 * For a report's sake, watches the three functions of libc by which a program can leave us no
 * chance to write at its exit: prctl and syscall, which install a seccomp filter, and _exit.
 */
#ifndef SHIM_HOOKS_LIBC_H
#define SHIM_HOOKS_LIBC_H

#include <stdbool.h>

/* In this process and its forks. Only the first call does anything. */
void libc_watch(bool before_main);

/* Call it with an address in each object that is loaded later. */
void libc_follow(const void *address);

#endif
