#include "report/outlet.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 1000,
    FIRST_SPARE = 1000, /* above the program's usual descriptors, and below the usual limit */
};

struct outlet outlet_at(int fd)
{
    struct outlet outlet = {.spare = -1};
    /* Which system call fstat makes depends on the glibc. */
    if (fd < 0 || fstatat(fd, "", &outlet.file, AT_EMPTY_PATH))
        outlet.file.st_mode = 0;
    return outlet;
}

bool outlet_is_at(const struct outlet *outlet, int fd)
{
    const struct stat now = outlet_at(fd).file;
    return outlet->file.st_mode && now.st_mode && now.st_dev == outlet->file.st_dev &&
           now.st_ino == outlet->file.st_ino;
}

void outlet_keep(struct outlet *outlet, int fd)
{
    if (S_ISREG(outlet->file.st_mode) || S_ISCHR(outlet->file.st_mode))
        outlet->spare = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_SPARE);
}

/* Past the limit a write would leave half a line, or raise SIGXFSZ. */
static bool write_file(int fd, off_t size, rlim_t limit, const char *text, size_t length)
{
    if ((rlim_t)size + length > limit) {
        errno = EFBIG;
        return false;
    }
    errno = ENOSPC; /* if the write is short */
    return write(fd, text, length) == (ssize_t)length;
}

/* A pipe that polls as writable takes PIPE_BUF bytes without blocking. */
static bool write_stream(int fd, const char *text, size_t length)
{
    while (length) {
        errno = ETIMEDOUT;
        ssize_t written = -1;
        if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, PATIENCE_MS) > 0)
            written = write(fd, text, length < PIPE_BUF ? length : PIPE_BUF);
        if (written > 0)
            text += written, length -= (size_t)written;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

/* Takes back a signal that our write raised. */
static void retract(int number, const sigset_t *pending_before)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    const int cause = errno;
    if (!sigismember(pending_before, number))
        sigtimedwait(&only, NULL, &(struct timespec){0});
    errno = cause;
}

bool outlet_write(int fd, const char *text, size_t length)
{
    const struct stat file = outlet_at(fd).file;
    if (!file.st_mode)
        return false;
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    /* No signal can come of this, so it takes no call that the loader has not made but write. */
    if (S_ISREG(file.st_mode) && limit.rlim_cur == RLIM_INFINITY)
        return write_file(fd, file.st_size, limit.rlim_cur, text, length);
    sigset_t raised, mask, pending;
    sigemptyset(&pending);
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    sigaddset(&raised, SIGTTOU);            /* blocked, it is not sent at all */
    sigprocmask(SIG_BLOCK, &raised, &mask); /* on Linux, this thread's */
    sigpending(&pending);
    const bool written = S_ISREG(file.st_mode)
                             ? write_file(fd, file.st_size, limit.rlim_cur, text, length)
                             : write_stream(fd, text, length);
    if (!written && (errno == EPIPE || errno == EFBIG))
        retract(errno == EPIPE ? SIGPIPE : SIGXFSZ, &pending);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return written;
}
