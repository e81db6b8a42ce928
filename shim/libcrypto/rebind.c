#include "libcrypto/rebind.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "compiler.h"
#include "report/message.h"

static const char *const hooked[] = {"BN_add",  "BN_sub",          "BN_uadd",
                                     "BN_usub", "RSA_blinding_on", "RSA_blinding_off"};

struct scope {
    const struct object *primary, *loaded;
    size_t count;
};

/* True of a slot that holds our hook, and of a lazy one, which points into the object's PLT. */
static int leads_to_us(const struct object *object, const struct import *import, void *unused)
{
    (void)unused;
    if (object_self_holds(*import->slot))
        return 1;
    return object_segment_at(object, PT_LOAD, *import->slot) &&
           *import->slot != object_function(object, import->name);
}

static int answers_to(const struct object *object, const char *needed)
{
    const char *soname = object_string(object, DT_SONAME, 0);
    const char *slash = strrchr(object->name, '/');
    return strcmp(object->name, needed) == 0 || (soname && strcmp(soname, needed) == 0) ||
           (!soname && slash && strcmp(slash + 1, needed) == 0);
}

/* Searches the object and what it needs, breadth first, as the loader does. */
static void *find_in_dependencies(const struct scope *scope, const struct object *object,
                                  const char *name)
{
    size_t *queue = calloc(scope->count, sizeof *queue), length = 1;
    if (!queue)
        shim_refuse("out of memory while keeping two libcryptos apart");
    queue[0] = object - scope->loaded;
    void *found = NULL;
    for (size_t next = 0; next < length && !found; next++) {
        const struct object *current = &scope->loaded[queue[next]];
        const char *needed;
        found = object_function(current, name);
        for (size_t n = 0; (needed = object_string(current, DT_NEEDED, n)); n++) {
            size_t index = 0, place = 0;
            while (index < scope->count && !answers_to(&scope->loaded[index], needed))
                index++;
            while (place < length && queue[place] != index)
                place++;
            if (index < scope->count && place == length)
                queue[length++] = index;
        }
    }
    free(queue);
    return found;
}

static void write_slot(const struct object *object, void **slot, void *value)
{
    if (!object_unseal(object, slot, sizeof *slot))
        shim_refuse("%s uses a second libcrypto, and mprotect is denied, so the two can't be kept "
                    "apart; run this program without the shim",
                    object->name);
    *slot = value;
    object_seal(object, slot, sizeof *slot);
}

static int in_a_shim(const struct scope *scope, const void *address)
{
    for (size_t i = 0; i < scope->count; i++)
        if (object_segment_at(&scope->loaded[i], PT_LOAD, address))
            return object_is_shim(&scope->loaded[i]);
    return 0;
}

static int rebind_import(const struct object *object, const struct import *import, void *data)
{
    const struct scope *scope = data;
    if (!leads_to_us(object, import, NULL))
        return 0;
    /* What the loader would have chosen without us. A libcrypto's own calls stay within it. */
    void *target = object_function(object, import->name);
    if (!target)
        target = import->version ? dlvsym(RTLD_NEXT, import->name, import->version)
                                 : dlsym(RTLD_NEXT, import->name);
    if (!target || in_a_shim(scope, target)) {
        dlerror();
        target = find_in_dependencies(scope, object, import->name);
    }
    if (target && !object_segment_at(scope->primary, PT_LOAD, target))
        write_slot(object, import->slot, target);
    return 0;
}

void rebind(const struct object *object, const struct object *primary, const struct object *loaded,
            size_t loaded_count)
{
    struct scope scope = {primary, loaded, loaded_count};
    object_imports(object, hooked, SHIM_COUNT_OF(hooked), rebind_import, &scope);
}

int rebind_calls_reach_us(const struct object *library)
{
    static const char *const name[] = {"BN_uadd"};
    return object_imports(library, name, 1, leads_to_us, NULL);
}
