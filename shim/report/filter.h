/*
 * Which of our system calls a seccomp filter would answer by ending the process. Asking the kernel
 * would itself be one, so hooks/libc.c shows us each filter as the program installs it.
 */
#ifndef SHIM_REPORT_FILTER_H
#define SHIM_REPORT_FILTER_H

#include <linux/filter.h>
#include <stdbool.h>

/* What we need system calls for. */
enum errand {
    ERRAND_START = 1, /* to set a report up */
    ERRAND_WRITE = 2, /* to write a line or a message */
    ERRAND_READ = 4,  /* to look at the end of the report's file */
    ERRAND_PID = 8,
    EVERY_ERRAND = 15,
};

struct filter_verdict {
    unsigned fatal;   /* the errands that it may end the process for */
    unsigned failing; /* those and the ones that it makes fail */
};

struct filter_verdict filter_judge(const struct sock_fprog *filter);

/* For this process and its forks. Returns those of the errands that were safe until now. */
unsigned filter_forbid(unsigned errands);

/* Takes that back, for a filter that the kernel turned down. */
void filter_allow(unsigned errands);

bool filter_permits(unsigned errands);

#endif
