/* Preloaded beside the shim, logs the calls by which it maps and changes code, or resolves a path.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
int mprotect(void *start, size_t length, int protection)
{
    dprintf(STDERR_FILENO, "%s %zu %zu\n", protection & PROT_WRITE ? "open" : "seal", (size_t)start,
            length);
    return (int)syscall(SYS_mprotect, start, length, protection);
}

void *mmap(void *start, size_t length, int protection, int flags, int fd, off_t offset)
{
    const long mapped = syscall(SYS_mmap, start, length, protection, flags, fd, offset);
    dprintf(STDERR_FILENO, "%s %ld %zu\n", flags & MAP_SHARED ? "share" : "map", mapped, length);
    return (void *)mapped;
}

char *realpath(const char *path, char *resolved)
{
    char *(*stock)(const char *, char *) = dlsym(RTLD_NEXT, "realpath");
    dprintf(STDERR_FILENO, "resolve 0 0\n");
    return stock(path, resolved);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
