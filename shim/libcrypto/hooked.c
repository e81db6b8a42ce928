#include "libcrypto/hooked.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "libcrypto/library.h"
#include "libcrypto/rebind.h"

const char *const hooked_names[HOOKED_COUNT] = {"BN_add",  "BN_sub",          "BN_uadd",
                                                "BN_usub", "RSA_blinding_on", "RSA_blinding_off"};

static struct {
    void *_Atomic settled;
    _Atomic size_t definitions;
    bool rebound, preceded;
} names[HOOKED_COUNT];

/* The objects that the process started with come first, and are never unloaded. */
static size_t permanent;

static bool defines(const struct object *object, size_t name)
{
    return object_symbol(object, hooked_names[name]) && !object_is_shim(object);
}

static bool is_newly_defined(const struct loaded *loaded, size_t name)
{
    for (size_t i = loaded->first_new; i < loaded->count; i++)
        if (defines(&loaded->objects[i], name))
            return true;
    return false;
}

struct census {
    const struct object *last;
    size_t definitions;
    bool preceded; /* the loader finds one before ours, which is none of our business */
};

static struct census take_census(const struct loaded *loaded, size_t name)
{
    struct census census = {0};
    bool after_us = false;
    for (const struct object *object = loaded->objects; object < loaded->objects + loaded->count;
         object++) {
        after_us |= object_self_holds(object->dynamic);
        if (object_self_holds(object->dynamic) || !defines(object, name))
            continue;
        census.preceded |= !after_us;
        if (after_us || libcrypto_is(object)) {
            census.last = object;
            census.definitions++;
        }
    }
    return census;
}

/* Nothing tells us of a dlclose, so only a definition that stays can be settled on. */
static void *settle(const struct loaded *loaded, size_t name, const struct object *primary)
{
    void *global = hooked_global(name);
    const struct object *home = loaded_holding(loaded, global);
    if (!home)
        return NULL;
    const bool is_primary = primary && home->dynamic == primary->dynamic;
    return is_primary || home < loaded->objects + permanent ? global : NULL;
}

static bool update(const struct loaded *loaded, size_t name, const struct object *primary,
                   bool some_unloaded)
{
    void *settled = names[name].settled;
    size_t first = loaded->first_new;
    if (is_newly_defined(loaded, name) || (some_unloaded && names[name].definitions)) {
        const struct census census = take_census(loaded, name);
        const bool rebound = census.definitions > 1 || (census.last && !libcrypto_is(census.last));
        settled = rebound       ? settle(loaded, name, primary)
                  : census.last ? object_definition(census.last, hooked_names[name])
                                : NULL;
        first = 0; /* what the export means may be about to change */
        names[name].rebound = rebound;
        names[name].preceded = census.preceded;
        names[name].definitions = census.definitions;
    }
    if (names[name].rebound) {
        const bool is_served = primary && object_segment_at(primary, PT_LOAD, settled);
        const struct rebinding rebinding = {.loaded = loaded,
                                            .name = hooked_names[name],
                                            .global = hooked_global(name),
                                            .served = is_served ? settled : NULL,
                                            .preceded = names[name].preceded,
                                            .ambiguous = names[name].definitions > 1};
        rebind(&rebinding, first);
    }
    const bool changed = settled != names[name].settled;
    names[name].settled = settled;
    return changed;
}

bool hooked_update(const struct loaded *loaded, const struct object *primary)
{
    static unsigned long long unloads_seen;
    if (!permanent)
        permanent = loaded->count;
    bool changed = false;
    for (size_t name = 0; name < HOOKED_COUNT; name++)
        changed |= update(loaded, name, primary, loaded->unloads != unloads_seen);
    unloads_seen = loaded->unloads;
    return changed;
}

void *hooked_settled(size_t name)
{
    return names[name].settled;
}

bool hooked_is_defined(size_t name)
{
    return names[name].definitions != 0;
}

struct shim_search {
    const void *address;
    bool found;
};

static int is_in_shim(struct dl_phdr_info *info, size_t size, void *data)
{
    struct shim_search *search = data;
    const struct object object = object_from(info);
    (void)size;
    if (!object_segment_at(&object, PT_LOAD, search->address))
        return 0;
    search->found = object_is_shim(&object);
    return 1;
}

void *hooked_global(size_t name)
{
    void *next = dlsym(RTLD_NEXT, hooked_names[name]);
    struct shim_search search = {next, false};
    if (next)
        dl_iterate_phdr(is_in_shim, &search); /* a second copy hides what comes after it */
    else
        dlerror();
    return search.found ? NULL : next;
}

struct local_search {
    size_t name;
    const void *caller;
    void *found;
};

/* As a callback, so that no other thread can unmap an object meanwhile. */
static int search_locally(struct dl_phdr_info *info, size_t size, void *data)
{
    struct local_search *search = data;
    struct loaded loaded = loaded_since(0);
    const struct object *user = loaded_holding(&loaded, search->caller);
    (void)info, (void)size;
    if (user)
        search->found = loaded_find_local(&loaded, user, hooked_names[search->name]);
    bool after_us = false;
    for (size_t i = 0; i < loaded.count && !search->found; i++) {
        after_us |= object_self_holds(loaded.objects[i].dynamic);
        if (after_us && defines(&loaded.objects[i], search->name))
            search->found = object_definition(&loaded.objects[i], hooked_names[search->name]);
    }
    free(loaded.objects);
    return 1;
}

void *hooked_local(size_t name, const void *caller)
{
    struct local_search search = {name, caller, NULL};
    dl_iterate_phdr(search_locally, &search);
    return search.found;
}
