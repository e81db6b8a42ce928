/*
 * Usage: scope_host STEP... Each step is one of:
 *
 *   [global+][lazy+][deep+]PATH   load a library; the first is number 0
 *   work N, close N               call its plugin_work and print the result, or unload it
 *   linked                        call the plugin_work that the program started with
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static int work(void *library)
{
    int (*function)(void) = dlsym(library, "plugin_work");
    return printf("work=%d\n", function());
}

int main(int argc, char **argv)
{
    void *libraries[10] = {0};
    for (int i = 1, count = 0; i < argc && count < 10; i++) {
        const char *step = argv[i];
        const int flags = (strstr(step, "lazy+") ? RTLD_LAZY : RTLD_NOW) |
                          (strstr(step, "global+") ? RTLD_GLOBAL : 0) |
                          (strstr(step, "deep+") ? RTLD_DEEPBIND : 0);
        if (strcmp(step, "linked") == 0)
            work(RTLD_DEFAULT);
        else if (strncmp(step, "work ", 5) == 0)
            work(libraries[step[5] - '0']);
        else if (strncmp(step, "close ", 6) == 0)
            dlclose(libraries[step[6] - '0']);
        else if (!(libraries[count++] = dlopen(strchr(step, '/'), flags)))
            return puts(dlerror()), 3;
    }
    return 0;
}
