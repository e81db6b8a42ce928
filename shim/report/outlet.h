/*
 * Writing from inside another's program, which may have closed or reused any descriptor, and must
 * get no signal and no long wait on our account.
 */
#ifndef SHIM_REPORT_OUTLET_H
#define SHIM_REPORT_OUTLET_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

/* A file as it was when we first met it. */
struct outlet {
    struct stat file; /* st_mode is 0 if there was none */
    int spare;        /* our own descriptor for it, or -1 */
};

struct outlet outlet_at(int fd);

bool outlet_is_at(const struct outlet *outlet, int fd);

/*
 * Keeps a spare copy of `fd` until exec, if it is a file or a device. Of a pipe or a socket it
 * would keep the reader waiting for as long as a daemon runs.
 */
void outlet_keep(struct outlet *outlet, int fd);

/* A file gets one write, so that lines from several processes never mix. Sets errno if it fails. */
bool outlet_write(int fd, const char *text, size_t length);

#endif
