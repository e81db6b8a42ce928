#include "libcrypto/object.h"

#include <string.h>
#include <sys/mman.h>

/* The loader adds the base to some entries of the dynamic section and not to others. */
static const void *address_of(const struct object *object, uintptr_t value)
{
    return (const void *)(value && value < object->base ? object->base + value : value);
}

struct object object_from(const struct dl_phdr_info *info)
{
    struct object object = {.name = info->dlpi_name,
                            .base = info->dlpi_addr,
                            .segments = info->dlpi_phdr,
                            .segment_count = info->dlpi_phnum};
    const Elf64_Phdr *dynamic = object_segment(&object, PT_DYNAMIC);
    if (dynamic)
        object.dynamic = (const Elf64_Dyn *)(object.base + dynamic->p_vaddr);
    for (const Elf64_Dyn *entry = object.dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_SYMTAB)
            object.symbols = address_of(&object, entry->d_un.d_ptr);
        else if (entry->d_tag == DT_STRTAB)
            object.strings = address_of(&object, entry->d_un.d_ptr);
        else if (entry->d_tag == DT_GNU_HASH)
            object.gnu_hash = address_of(&object, entry->d_un.d_ptr);
    return object;
}

const Elf64_Phdr *object_segment(const struct object *object, uint32_t type)
{
    for (size_t i = 0; i < object->segment_count; i++)
        if (object->segments[i].p_type == type)
            return &object->segments[i];
    return NULL;
}

const Elf64_Phdr *object_segment_at(const struct object *object, uint32_t type, const void *address)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == type &&
            (uintptr_t)address - object->base - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static int protect_relro(const struct object *object, const void *address, size_t size,
                         int protection)
{
    const uintptr_t page_size = 4096, end = (uintptr_t)address + size;
    for (uintptr_t page = (uintptr_t)address & -page_size; page < end; page += page_size)
        /* The loader protects only the pages that end inside the RELRO segment. */
        if (object_segment_at(object, PT_GNU_RELRO, (void *)(page + page_size - 1)) &&
            mprotect((void *)page, page_size, protection) != 0)
            return 0;
    return 1;
}

int object_unseal(const struct object *object, const void *address, size_t size)
{
    const Elf64_Phdr *segment = object_segment_at(object, PT_LOAD, address);
    return segment && (segment->p_flags & PF_W) &&
           protect_relro(object, address, size, PROT_READ | PROT_WRITE);
}

void object_seal(const struct object *object, const void *address, size_t size)
{
    protect_relro(object, address, size, PROT_READ);
}

static uint64_t dynamic_value(const struct object *object, int64_t tag)
{
    for (const Elf64_Dyn *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

static const void *dynamic_table(const struct object *object, int64_t tag)
{
    return address_of(object, dynamic_value(object, tag));
}

static const Elf64_Sym *defined_as(const struct object *object, uint32_t index, const char *name)
{
    const Elf64_Sym *symbols = object->symbols;
    const char *strings = object->strings;
    if (!symbols || !strings)
        return NULL;
    const Elf64_Sym *symbol = &symbols[index];
    return symbol->st_shndx != SHN_UNDEF && strcmp(strings + symbol->st_name, name) == 0 ? symbol
                                                                                         : NULL;
}

static const Elf64_Sym *find_by_gnu_hash(const struct object *object, const uint32_t *table,
                                         const char *name)
{
    uint32_t bucket_count = table[0], first_symbol = table[1], filter_words = table[2];
    const uint32_t *buckets = table + 4 + 2 * (size_t)filter_words;
    const uint32_t *chain = buckets + bucket_count;
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;

    for (uint32_t i = bucket_count ? buckets[hash % bucket_count] : 0; i; i++) {
        uint32_t link = chain[i - first_symbol];
        const Elf64_Sym *found = (link | 1) == (hash | 1) ? defined_as(object, i, name) : NULL;
        if (found || (link & 1))
            return found;
    }
    return NULL;
}

const Elf64_Sym *object_symbol(const struct object *object, const char *name)
{
    const uint32_t *table = object->gnu_hash;
    if (table)
        return find_by_gnu_hash(object, table, name);
    /* Objects with only the old table are rare enough to search in full. */
    table = dynamic_table(object, DT_HASH);
    const Elf64_Sym *found = NULL;
    for (uint32_t i = 0; table && !found && i < table[1]; i++)
        found = defined_as(object, i, name);
    return found;
}

void *object_definition(const struct object *object, const char *name)
{
    const Elf64_Sym *symbol = object_symbol(object, name);
    if (!symbol)
        return NULL;
    void *address = (void *)(object->base + symbol->st_value);
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((void *(*)(void))address)() : address;
}

int object_is_versioned(const struct object *object, const char *name)
{
    const Elf64_Sym *symbol = object_symbol(object, name), *all = object->symbols;
    const Elf64_Half *versions = dynamic_table(object, DT_VERSYM);
    return symbol && versions && (versions[symbol - all] & 0x7fff) > VER_NDX_GLOBAL;
}

void *object_function(const struct object *object, const char *name)
{
    const Elf64_Sym *symbol = object_symbol(object, name);
    return symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC
               ? (void *)(object->base + symbol->st_value)
               : NULL;
}

const char *object_string(const struct object *object, int64_t tag, size_t index)
{
    const char *strings = object->strings;
    for (const Elf64_Dyn *entry = object->dynamic; strings && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag && index-- == 0)
            return strings + entry->d_un.d_val;
    return NULL;
}

/* The linker's bounds of our own image. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _end[] __attribute__((visibility("hidden")));

int object_self_holds(const void *address)
{
    return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)_end;
}

int object_is_shim(const struct object *object)
{
    const char *soname = object_string(object, DT_SONAME, 0);
    return soname && strcmp(soname, "libshim.so") == 0 && object_function(object, "__gmon_start__");
}

static const char *wanted_version(const struct object *object, const char *strings, size_t symbol)
{
    const Elf64_Half *versions = dynamic_table(object, DT_VERSYM);
    const char *need = dynamic_table(object, DT_VERNEED);
    for (uint64_t files = dynamic_value(object, DT_VERNEEDNUM); versions && need && files--;) {
        const Elf64_Verneed *file = (const Elf64_Verneed *)need;
        const char *next = need + file->vn_aux;
        for (unsigned i = 0; i < file->vn_cnt; i++) {
            const Elf64_Vernaux *version = (const Elf64_Vernaux *)next;
            if (version->vna_other == (versions[symbol] & 0x7fff))
                return strings + version->vna_name;
            next += version->vna_next;
        }
        need += file->vn_next;
    }
    return NULL;
}

int object_imports(const struct object *object, const char *const *names, size_t name_count,
                   int (*visit)(const struct object *, const struct import *, void *), void *data)
{
    const Elf64_Sym *symbols = object->symbols;
    const char *strings = object->strings;
    const struct {
        const Elf64_Rela *entries;
        size_t first, bytes;
    } tables[] = {
        /* The first DT_RELACOUNT entries name no symbol. */
        {dynamic_table(object, DT_RELA), dynamic_value(object, DT_RELACOUNT),
         dynamic_value(object, DT_RELASZ)},
        {dynamic_table(object, DT_JMPREL), 0, dynamic_value(object, DT_PLTRELSZ)},
    };
    for (size_t t = 0; symbols && strings && t < 2; t++)
        for (size_t i = tables[t].first;
             tables[t].entries && i < tables[t].bytes / sizeof(Elf64_Rela); i++) {
            const Elf64_Rela *entry = &tables[t].entries[i];
            size_t symbol = ELF64_R_SYM(entry->r_info), type = ELF64_R_TYPE(entry->r_info);
            if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64)
                continue;
            for (size_t n = 0; n < name_count; n++) {
                if (strcmp(strings + symbols[symbol].st_name, names[n]) != 0)
                    continue;
                struct import import = {names[n], wanted_version(object, strings, symbol),
                                        (void **)(object->base + entry->r_offset)};
                int result = visit(object, &import, data);
                if (result)
                    return result;
            }
        }
    return 0;
}

int object_bind(const struct object *object, const struct import *import, void *target)
{
    if (!object_unseal(object, import->slot, sizeof target))
        return 0;
    *import->slot = target;
    object_seal(object, import->slot, sizeof target);
    return 1;
}

static int found_one(const struct object *object, const struct import *import, void *data)
{
    (void)object, (void)import, (void)data;
    return 1;
}

int object_has_import(const struct object *object, const char *name)
{
    return object_imports(object, &name, 1, found_one, NULL);
}
