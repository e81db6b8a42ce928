#include "libcrypto/registry.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "libcrypto/hooked.h"
#include "libcrypto/redirect.h"
#include "report/message.h"

/* glibc 2.32 and later. Without it we assume that there are threads. */
extern char __libc_single_threaded __attribute__((weak));

static struct entry {
    struct libcrypto lib;
    enum { UNUSED, FOUND, ATTACHED, UNLOADED } state;
    int initialised; /* we have seen its _init run */
} entries[LIBCRYPTO_SLOTS];

static struct libcrypto *_Atomic primary;
static unsigned modules;
static unsigned long long loads_seen;
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

/* A thread that was in dlopen at the fork is gone. glibc frees its own loader lock likewise. */
static void free_lock_in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, free_lock_in_child);
}

static int is_loaded(const struct entry *entry)
{
    return entry->state == FOUND || entry->state == ATTACHED;
}

static struct entry *entry_for(const struct object *object)
{
    for (size_t slot = 0; slot < LIBCRYPTO_SLOTS; slot++)
        if (is_loaded(&entries[slot]) && entries[slot].lib.object.dynamic == object->dynamic &&
            entries[slot].lib.object.base == object->base)
            return &entries[slot];
    return NULL;
}

static void forget(struct entry *entry)
{
    entry->state = UNLOADED;
    redirect_release(&entry->lib);
}

static void forget_unloaded(const struct loaded *snapshot)
{
    int present[LIBCRYPTO_SLOTS] = {0};
    for (size_t i = 0; i < snapshot->count; i++) {
        struct entry *entry = entry_for(&snapshot->objects[i]);
        if (entry)
            present[entry - entries] = 1;
    }
    for (size_t slot = 0; slot < LIBCRYPTO_SLOTS; slot++)
        if (is_loaded(&entries[slot]) && !present[slot])
            forget(&entries[slot]);
}

static void add_library(const struct object *object)
{
    for (size_t slot = 0; slot < LIBCRYPTO_SLOTS; slot++)
        if (!is_loaded(&entries[slot])) {
            entries[slot] =
                (struct entry){{.object = *object, .slot = slot, .path = object->name}, FOUND, 0};
            return;
        }
    shim_warn("%s is left alone: %d libcryptos are loaded already", object->name, LIBCRYPTO_SLOTS);
}

static unsigned module_kind(const struct object *object)
{
    const char *slash = strrchr(object->name, '/');
    if (slash && strstr(slash, "fips") && object_function(object, "OSSL_provider_init"))
        return MODULE_FIPS;
    return object_function(object, "bind_engine") ? MODULE_ENGINE : 0;
}

/* Keeps the primary while it is loaded. Returns whether it chose afresh. */
static bool choose_primary(void)
{
    if (primary && entries[primary->slot].state == ATTACHED)
        return false;
    struct entry *first = entries;
    while (first < entries + LIBCRYPTO_SLOTS && !is_loaded(first))
        first++;
    primary = first < entries + LIBCRYPTO_SLOTS ? &first->lib : NULL;
    return true;
}

/*
 * A library that calls __gmon_start__ and is new to us during such a call has not been
 * initialised yet, so no thread has been handed its code.
 */
static int nobody_runs(const struct object *object, const void *initialising)
{
    return (&__libc_single_threaded && __libc_single_threaded) ||
           (initialising && object_has_import(object, "__gmon_start__"));
}

/* Of two copies of the shim, the loader binds to the first, so that one does all the work. */
static int is_spare_copy(const struct loaded *snapshot)
{
    for (size_t i = 0; i < snapshot->count; i++)
        if (object_is_shim(&snapshot->objects[i]))
            return !object_self_holds(snapshot->objects[i].dynamic);
    return 0;
}

static void scan(const void *initialising, const struct registry_events *events)
{
    struct loaded snapshot = loaded_since(loads_seen);
    if (!snapshot.count || is_spare_copy(&snapshot)) {
        free(snapshot.objects);
        return;
    }
    loads_seen = snapshot.loads;

    forget_unloaded(&snapshot);
    for (size_t i = snapshot.first_new; i < snapshot.count; i++) {
        const struct object *object = &snapshot.objects[i];
        modules |= module_kind(object);
        if (libcrypto_is(object) && !entry_for(object))
            add_library(object);
    }
    const bool chosen = choose_primary();
    if (hooked_update(&snapshot, primary ? &primary->object : NULL) || chosen)
        events->primary_changed();
    free(snapshot.objects);

    for (struct entry *entry = entries; entry < entries + LIBCRYPTO_SLOTS; entry++)
        if (entry->state == FOUND) {
            entry->state = ATTACHED;
            libcrypto_identify(&entry->lib);
            if (!entry->lib.unpatchable && !nobody_runs(&entry->lib.object, initialising))
                entry->lib.unpatchable = "another thread may be running its code";
            events->attach(&entry->lib);
            entry->lib.attached = 1;
            events->primary_changed();
        }
    if (modules)
        events->modules_changed();
}

static struct entry *entry_holding(const void *address)
{
    for (struct entry *entry = entries; entry < entries + LIBCRYPTO_SLOTS; entry++)
        if (is_loaded(entry) && object_segment_at(&entry->lib.object, PT_LOAD, address))
            return entry;
    return NULL;
}

void registry_update(const void *initialising, const struct registry_events *events)
{
    pthread_mutex_lock(&lock);
    scan(initialising, events);

    struct entry *entry = initialising ? entry_holding(initialising) : NULL;
    if (entry && entry->initialised) {
        /* A second _init: it was closed, and loaded afresh at the same address. */
        forget(entry);
        loads_seen = 0;
        scan(initialising, events);
        entry = entry_holding(initialising);
    }
    if (entry)
        entry->initialised = 1;
    pthread_mutex_unlock(&lock);
}

struct libcrypto *registry_primary(void)
{
    return primary;
}

struct libcrypto *registry_at(size_t slot)
{
    return slot < LIBCRYPTO_SLOTS && entries[slot].state != UNUSED ? &entries[slot].lib : NULL;
}

int registry_saw(enum module module)
{
    return (modules & module) != 0;
}
