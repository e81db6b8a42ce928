#include "libcrypto/rebind.h"

#include <dlfcn.h>

#include "libcrypto/library.h"
#include "report/message.h"

/* Until its first call, a lazy slot points into the object's own PLT. */
static bool is_unbound(const struct object *object, const struct import *import)
{
    return object_segment_at(object, PT_LOAD, *import->slot) &&
           *import->slot != object_definition(object, import->name);
}

static int leads_to_us(const struct object *object, const struct import *import, void *unused)
{
    (void)unused;
    return object_self_holds(*import->slot) || is_unbound(object, import);
}

static void *choose(const struct rebinding *rebinding, const struct object *object,
                    const struct import *import)
{
    void *target = rebinding->global;
    const struct object *home = loaded_holding(rebinding->loaded, target);
    /* A libcrypto's own calls never go to another one. */
    if (libcrypto_is(object) && (!home || libcrypto_is(home)) &&
        object_symbol(object, import->name))
        return object_definition(object, import->name);
    /* For the loader, though not for dlvsym, a definition without a version has any. */
    if (import->version && home && object_is_versioned(home, import->name)) {
        target = dlvsym(RTLD_NEXT, import->name, import->version);
        if (!target)
            dlerror();
    }
    return target ? target : loaded_find_local(rebinding->loaded, object, import->name);
}

static int rebind_import(const struct object *object, const struct import *import, void *data)
{
    const struct rebinding *rebinding = data;
    if (!leads_to_us(object, import, NULL))
        return 0;
    void *target = choose(rebinding, object, import);
    /* Where our export would do, a lazy slot is left to the loader, which knows of RTLD_DEEPBIND.
     */
    if (!target || target == rebinding->served ||
        (is_unbound(object, import) && (rebinding->preceded || target == rebinding->global)))
        return 0;
    if (!object_bind(object, import, target) && rebinding->ambiguous && target != rebinding->global)
        shim_refuse("%s uses a second %s, and mprotect is denied, so the two can't be kept apart; "
                    "run this program without the shim",
                    object->name, import->name);
    return 0;
}

void rebind(const struct rebinding *rebinding, size_t first)
{
    for (size_t i = first; i < rebinding->loaded->count; i++)
        if (!object_is_shim(&rebinding->loaded->objects[i]))
            object_imports(&rebinding->loaded->objects[i], &rebinding->name, 1, rebind_import,
                           (void *)rebinding);
}

int rebind_calls_reach_us(const struct object *library)
{
    static const char *const name[] = {"BN_uadd"};
    return object_imports(library, name, 1, leads_to_us, NULL);
}
