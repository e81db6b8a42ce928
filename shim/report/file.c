#include "report/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/counters.h"
#include "report/message.h"
#include "report/outlet.h"

#define APPEND (O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY)

static bool to_stderr;
static struct outlet outlet;
static struct stat root; /* after a chroot, the path means another file */
static char *path;       /* absolute, in case the program changes directory */

/* Whether a process that ran as root before an exec left us its spare descriptor of this file. */
static bool is_inherited(void)
{
    char link[32], target[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", OUTLET_SPARE_FD);
    const int flags = fcntl(OUTLET_SPARE_FD, F_GETFL);
    return flags >= 0 && flags & O_APPEND && readlink(link, target, sizeof target - 1) > 0 &&
           strcmp(target, path) == 0;
}

/* A link such as /dev/stdout is followed now, while it still means what the user meant. */
static char *absolute(const char *name)
{
    char *resolved = realpath(name, NULL);
    return resolved ? resolved : strdup(name);
}

static bool open_file(const char *name)
{
    const int fd = open(name, APPEND | O_CREAT, 0666), cause = errno;
    path = absolute(name);
    if (path && is_inherited()) {
        outlet = outlet_at(OUTLET_SPARE_FD);
        outlet.spare = OUTLET_SPARE_FD;
    } else if (path && fd >= 0) {
        outlet = outlet_at(fd);
        /* Root's children may become a user who can't open it, and then exec. */
        outlet_keep(&outlet, fd, geteuid() == 0);
    }
    if (fd >= 0)
        close(fd);
    stat("/", &root);
    errno = path ? cause : ENOMEM;
    return outlet.file.st_mode != 0;
}

bool report_file_is_stderr(void)
{
    return to_stderr;
}

void report_file_start(const char *name)
{
    if (!counters_start())
        shim_refuse("SHIM_REPORT=%s: no memory for the counts; unset it", name);
    to_stderr = strcmp(name, "stderr") == 0;
    if (to_stderr)
        message_keep_stderr();
    else if (!open_file(name))
        shim_refuse("SHIM_REPORT=%s: %s; name a writable file, or stderr", name, strerror(errno));
}

/* A file may have been removed, and is made anew. A pipe or a device must be the same one. */
static bool append_by_path(const char *text, size_t length)
{
    struct stat now;
    if (stat("/", &now) || now.st_dev != root.st_dev || now.st_ino != root.st_ino) {
        errno = ENOENT;
        return false;
    }
    const bool regular = S_ISREG(outlet.file.st_mode);
    const int fd = open(path, APPEND | O_NONBLOCK | (regular ? O_CREAT | O_NOFOLLOW : 0), 0666);
    if (fd < 0)
        return false;
    errno = EBADF;
    const bool written = (regular || outlet_is_at(&outlet, fd)) && outlet_write(fd, text, length);
    const int cause = errno;
    close(fd);
    errno = cause;
    return written;
}

bool report_file_try(const char *text, size_t length)
{
    if (to_stderr)
        return message_write(text, length);
    const bool kept = outlet_is_at(&outlet, outlet.spare) && outlet_at(outlet.spare).file.st_nlink;
    return kept ? outlet_write(outlet.spare, text, length) : append_by_path(text, length);
}

bool report_file_append(const char *text, size_t length)
{
    if (report_file_try(text, length))
        return true;
    if (to_stderr)
        return false;
    shim_warn("SHIM_REPORT=%s: %s; the report follows", path, strerror(errno));
    return message_write(text, length);
}
