#include "report/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/filter.h"
#include "report/message.h"
#include "report/origin.h"
#include "report/outlet.h"

static bool to_stderr;
static struct outlet outlet;
static struct stat root; /* after a chroot, the path means another file */
static char *path;

/* A file is opened for reading too, if it may be, so that we can see how it ends. */
static int open_to_append(bool regular, int flags)
{
    flags |= O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    const int fd = regular ? open(path, flags | O_RDWR, 0666) : -1;
    return fd >= 0 ? fd : open(path, flags | O_WRONLY, 0666);
}

static bool open_file(const char *name)
{
    path = origin_path(name);
    if (!path)
        return false;
    struct stat file;
    const int fd =
        open_to_append(fstatat(AT_FDCWD, path, &file, 0) || S_ISREG(file.st_mode), O_CREAT);
    if (fd < 0)
        return false;
    outlet = outlet_at(fd);
    /* The program's own output, as with /dev/stderr, would overwrite what bypasses its offset. */
    const int standard = outlet_is_at(&outlet, STDERR_FILENO) ? STDERR_FILENO : STDOUT_FILENO;
    outlet_keep(&outlet, outlet_is_at(&outlet, standard) ? standard : fd);
    close(fd);
    fstatat(AT_FDCWD, "/", &root, 0);
    /* A link such as /dev/stdout is followed now, while it still means what the user meant. */
    char *resolved = realpath(path, NULL);
    if (resolved) {
        free(path);
        path = resolved;
    }
    return true;
}

bool report_file_start(const char *name)
{
    to_stderr = strcmp(name, "stderr") == 0;
    if (to_stderr)
        message_keep_stderr();
    return to_stderr || open_file(name);
}

/* A line that another process is writing this instant looks torn too, but the file then grows. */
static bool ends_torn(int fd)
{
    enum { LOOKS = 3, PAUSE_MS = 10 };
    off_t before = -1;
    for (int look = 0; look < LOOKS; look++) {
        const struct stat file = outlet_at(fd).file;
        char last;
        if (!S_ISREG(file.st_mode) || !file.st_size || !filter_permits(ERRAND_READ) ||
            pread(fd, &last, 1, file.st_size - 1) != 1 || last == '\n')
            return false;
        if (file.st_size == before)
            break;
        before = file.st_size;
        poll(NULL, 0, PAUSE_MS);
    }
    return true;
}

static bool append(int fd, const char *text, size_t length)
{
    const size_t skipped = !ends_torn(fd);
    return outlet_write(fd, text + skipped, length - skipped);
}

/* A file may have been removed, and is made anew. A pipe or a device must be the same one. */
static bool append_by_path(const char *text, size_t length)
{
    struct stat now;
    if (fstatat(AT_FDCWD, "/", &now, 0) || now.st_dev != root.st_dev || now.st_ino != root.st_ino) {
        errno = ENOENT;
        return false;
    }
    const bool regular = S_ISREG(outlet.file.st_mode);
    const int fd = open_to_append(regular, regular ? O_CREAT | O_NOFOLLOW : 0);
    if (fd < 0)
        return false;
    errno = EBADF;
    const bool written = (regular || outlet_is_at(&outlet, fd)) && append(fd, text, length);
    const int cause = errno;
    close(fd);
    errno = cause;
    return written;
}

bool report_file_try(const char *text, size_t length)
{
    if (to_stderr)
        return message_write(text + 1, length - 1);
    const bool kept = outlet_is_at(&outlet, outlet.spare) && outlet_at(outlet.spare).file.st_nlink;
    return kept ? append(outlet.spare, text, length) : append_by_path(text, length);
}

bool report_file_append(const char *text, size_t length)
{
    static bool warned;
    if (report_file_try(text, length))
        return true;
    if (to_stderr)
        return false;
    if (!warned)
        shim_warn("SHIM_REPORT=%s: %s; the report follows", path, message_of_error(errno));
    warned = true;
    return message_write(text + 1, length - 1);
}
