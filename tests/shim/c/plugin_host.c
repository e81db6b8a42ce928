/*
 * Usage: plugin_host STEP... Links no libcrypto itself. Each step is one of:
 *
 *   PATH     load a plugin with RTLD_LOCAL, add, and print the result and whose allocator ran
 *   lazy, deep, global   add that flag to later loads
 *   thread   start a thread that stays alive
 *   close    unload the last plugin
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_LIBRARIES = 2 };
static void *setters[MAX_LIBRARIES];
static int allocations[MAX_LIBRARIES];

static void *allocate_0(size_t size)
{
    allocations[0]++;
    return malloc(size);
}

static void *allocate_1(size_t size)
{
    allocations[1]++;
    return malloc(size);
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

/* Gives each libcrypto an allocator of its own. Returns its number, or -1 if it takes none. */
static int watch(void *plugin)
{
    int (*set)(void *, void *, void *) = dlsym(plugin, "CRYPTO_set_mem_functions");
    for (int i = 0; set && i < MAX_LIBRARIES; i++) {
        if (!setters[i] && set(i ? allocate_1 : allocate_0, realloc, free))
            setters[i] = set;
        if (setters[i] == set)
            return i;
    }
    return -1;
}

static void use(void *plugin)
{
    int own = watch(plugin);
    void *(*make)(void) = dlsym(plugin, "BN_new");
    int (*set_word)(void *, unsigned long) = dlsym(plugin, "BN_set_word");
    int (*add)(void *, void *, void *) = dlsym(plugin, "plugin_add");
    void *a = make(), *r = make();
    set_word(a, 21);
    memset(allocations, 0, sizeof allocations);
    int result = add(r, a, a), mine = own < 0 ? 0 : allocations[own];
    printf("result=%d own=%d other=%d\n", result, mine, allocations[0] + allocations[1] - mine);
}

int main(int argc, char **argv)
{
    int flags = RTLD_NOW;
    void *plugin = NULL;
    pthread_t thread;
    for (int i = 1; i < argc; i++) {
        const char *step = argv[i];
        if (strcmp(step, "lazy") == 0) {
            flags = (flags & ~RTLD_NOW) | RTLD_LAZY;
        } else if (strcmp(step, "deep") == 0) {
            flags |= RTLD_DEEPBIND;
        } else if (strcmp(step, "global") == 0) {
            flags |= RTLD_GLOBAL;
        } else if (strcmp(step, "thread") == 0) {
            pthread_create(&thread, NULL, idle, NULL);
        } else if (plugin && strcmp(step, "close") == 0) {
            dlclose(plugin);
        } else if ((plugin = dlopen(step, flags))) {
            use(plugin);
        } else {
            puts(dlerror());
            return 3;
        }
    }
    return 0;
}
