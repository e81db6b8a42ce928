/* A loaded ELF object, read from memory. Unlike dlopen and dlsym, this runs no constructor. */
#ifndef SHIM_LIBCRYPTO_OBJECT_H
#define SHIM_LIBCRYPTO_OBJECT_H

#include <link.h>
#include <stddef.h>
#include <stdint.h>

struct object {
    const char *name; /* as the loader has it; empty for the program */
    uintptr_t base;
    const Elf64_Phdr *segments;
    size_t segment_count;
    const Elf64_Dyn *dynamic; /* NULL if it has none, as are these */
    const Elf64_Sym *symbols;
    const char *strings;
    const uint32_t *gnu_hash;
};

struct object object_from(const struct dl_phdr_info *info);

/* The first segment of this type, or NULL. */
const Elf64_Phdr *object_segment(const struct object *object, uint32_t type);

/* The segment of this type that holds the address, or NULL. */
const Elf64_Phdr *object_segment_at(const struct object *object, uint32_t type,
                                    const void *address);

/* Makes data writable that the loader may have sealed after relocation. Returns whether it is. */
int object_unseal(const struct object *object, const void *address, size_t size);

/* Protects it again as the loader did. */
void object_seal(const struct object *object, const void *address, size_t size);

/* What the object itself defines and exports under this name, or NULL. */
const Elf64_Sym *object_symbol(const struct object *object, const char *name);

/* The address that the loader would give for that symbol, of whatever type, or NULL. */
void *object_definition(const struct object *object, const char *name);

/* Whether that symbol has a version. */
int object_is_versioned(const struct object *object, const char *name);

/* A function that the object itself defines and exports, or NULL. */
void *object_function(const struct object *object, const char *name);

/* The index-th string with this dynamic tag (DT_NEEDED, DT_SONAME), or NULL. */
const char *object_string(const struct object *object, int64_t tag, size_t index);

/* Whether the address lies in the image of this very copy of the shim. */
int object_self_holds(const void *address);

/* Whether the object is libshim.so: this copy, or another. */
int object_is_shim(const struct object *object);

/* A word that the loader fills with a symbol's address. */
struct import {
    const char *name;
    const char *version; /* NULL unless the object asks another for one */
    void **slot;
};

/* Calls visit for each import of one of the names until it returns nonzero, and returns that. */
int object_imports(const struct object *object, const char *const *names, size_t name_count,
                   int (*visit)(const struct object *, const struct import *, void *), void *data);

/* Points an import elsewhere. Returns 0 if its slot can't be made writable. */
int object_bind(const struct object *object, const struct import *import, void *target);

/* Whether the object leaves it to the loader to find this symbol. */
int object_has_import(const struct object *object, const char *name);

#endif
