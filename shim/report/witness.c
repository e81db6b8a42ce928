#include "report/witness.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/filter.h"
#include "report/outlet.h"

void witness(enum event event)
{
    static char *path; /* a copy: servers overwrite their environment with a process title */
    const char *given = event == SAW_LIBCRYPTO ? secure_getenv("SHIM_WITNESS") : NULL;
    if (given)
        path = strdup(given);
    if (!path || !filter_permits(ERRAND_WRITE))
        return;
    const int fd = open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    outlet_write(fd, &(char){(char)event}, 1);
    close(fd);
}
