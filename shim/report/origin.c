#include "report/origin.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

static char program[256];
static char *folder;
static int why_no_folder;

void origin_note(void)
{
    static bool noted;
    if (noted)
        return;
    noted = true;
    snprintf(program, sizeof program, "%s", program_invocation_short_name);
    for (char *c = program; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = '?';
    folder = getcwd(NULL, 0);
    why_no_folder = errno;
}

const char *origin_program(void)
{
    return program;
}

char *origin_path(const char *name)
{
    const bool absolute = name[0] == '/';
    char *path;
    errno = why_no_folder;
    if (!absolute && !folder)
        return NULL;
    return asprintf(&path, "%s%s%s", absolute ? "" : folder, absolute ? "" : "/", name) < 0 ? NULL
                                                                                            : path;
}
