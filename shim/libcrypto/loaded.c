#include "libcrypto/loaded.h"

#include <stdlib.h>
#include <string.h>

struct listing {
    struct loaded loaded;
    size_t capacity;
    unsigned long long loads_seen;
};

static int collect(struct dl_phdr_info *info, size_t size, void *data)
{
    struct listing *listing = data;
    struct loaded *loaded = &listing->loaded;
    (void)size;
    loaded->loads = info->dlpi_adds;
    loaded->unloads = info->dlpi_subs;
    if (loaded->loads == listing->loads_seen)
        return 1;
    if (loaded->count < listing->capacity)
        loaded->objects[loaded->count] = object_from(info);
    loaded->count++;
    return 0;
}

struct loaded loaded_since(unsigned long long loads_seen)
{
    struct listing listing = {.loads_seen = loads_seen};
    struct loaded *loaded = &listing.loaded;
    dl_iterate_phdr(collect, &listing);
    loaded->objects = loaded->count ? calloc(loaded->count, sizeof *loaded->objects) : NULL;
    listing.capacity = loaded->objects ? loaded->count : 0;
    loaded->count = 0;
    dl_iterate_phdr(collect, &listing);
    if (loaded->count > listing.capacity)
        loaded->count = listing.capacity;
    const unsigned long long added = loaded->loads - loads_seen;
    loaded->first_new = added < loaded->count ? loaded->count - added : 0;
    return *loaded;
}

const struct object *loaded_holding(const struct loaded *loaded, const void *address)
{
    for (size_t i = 0; i < loaded->count; i++)
        if (object_segment_at(&loaded->objects[i], PT_LOAD, address))
            return &loaded->objects[i];
    return NULL;
}

static int answers_to(const struct object *object, const char *needed)
{
    const char *soname = object_string(object, DT_SONAME, 0);
    const char *slash = strrchr(object->name, '/');
    return strcmp(object->name, needed) == 0 || (soname && strcmp(soname, needed) == 0) ||
           (!soname && slash && strcmp(slash + 1, needed) == 0);
}

static int is_listed(const size_t *scope, size_t length, size_t index)
{
    while (length && scope[length - 1] != index)
        length--;
    return length != 0;
}

/* Lists an object and what it needs, breadth first, as the loader does. Returns how many. */
static size_t list_scope(const struct loaded *loaded, size_t root, size_t *scope)
{
    size_t length = 1;
    scope[0] = root;
    for (size_t next = 0; next < length; next++) {
        const char *needed;
        for (size_t n = 0; (needed = object_string(&loaded->objects[scope[next]], DT_NEEDED, n));
             n++) {
            size_t index = 0;
            while (index < loaded->count && !answers_to(&loaded->objects[index], needed))
                index++;
            if (index < loaded->count && !is_listed(scope, length, index))
                scope[length++] = index;
        }
    }
    return length;
}

void *loaded_find_local(const struct loaded *loaded, const struct object *user, const char *name)
{
    const size_t index = user - loaded->objects;
    size_t *scope = calloc(loaded->count, sizeof *scope), length = 0;
    /* A new object has the scope of the one that dlopen was asked for, which comes first. */
    for (size_t root = index < loaded->first_new ? index : loaded->first_new;
         scope && !is_listed(scope, length, index); root++)
        length = list_scope(loaded, root, scope);
    void *found = NULL;
    for (size_t i = 0; i < length && !found; i++)
        if (!object_is_shim(&loaded->objects[scope[i]]))
            found = object_definition(&loaded->objects[scope[i]], name);
    free(scope);
    return found;
}
