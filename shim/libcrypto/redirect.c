#include "libcrypto/redirect.h"

#include <string.h>
#include <sys/mman.h>

#include "libcrypto/code.h"
#include "libcrypto/prologue.h"

SHIM_THREAD_LOCAL void *redirect_context;

enum { PAGE = 4096 };

/* One page of these is mapped near the library for each set of redirects. */
struct stub {
    _Alignas(64) uint8_t entry[64]; /* passes the context and jumps to the replacement */
    uint8_t original[64];           /* a landing pad and the moved prologue */
};

static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
_Static_assert(sizeof endbr64 + PROLOGUE_ROOM <= 64, "the prologue fits its stub");

/* Indirect calls must still find the CET landing pad, so the jump goes after it. */
static uint8_t *patch_site(const struct redirect *redirect)
{
    uint8_t *code = redirect->target;
    return memcmp(code, endbr64, sizeof endbr64) == 0 ? code + sizeof endbr64 : code;
}

static uint8_t *emit(uint8_t *at, const void *bytes, size_t length)
{
    memcpy(at, bytes, length);
    return at + length;
}

static void emit_entry(uint8_t *at, const struct redirect *redirect)
{
    if (redirect->passing == CONTEXT_FOURTH_ARGUMENT) {
        at = emit(emit(at, "\x48\xb9", 2), &redirect->context, 8); /* movabs $context, %rcx */
    } else if (redirect->passing == CONTEXT_THREAD) {
        uintptr_t thread;
        __asm__("mov %%fs:0, %0" : "=r"(thread));
        int32_t offset = (int32_t)((uintptr_t)&redirect_context - thread);
        at = emit(emit(at, "\x49\xbb", 2), &redirect->context, 8);  /* movabs $context, %r11 */
        at = emit(emit(at, "\x64\x4c\x89\x1c\x25", 5), &offset, 4); /* mov %r11, %fs:offset */
    }
    if (within_reach(at, redirect->replacement))
        emit_jump(at, redirect->replacement);
    else
        emit(emit(at, "\xff\x25\0\0\0\0", 6), &redirect->replacement, 8); /* jmp *0(%rip) */
}

static struct stub *map_near(const struct libcrypto *lib)
{
    /* Nearer than a jump needs, so that all of the library is in reach. */
    const intptr_t step = 1 << 24, limit = 1 << 30, base = (intptr_t)lib->object.base;
    for (intptr_t below = 0; below < limit && below <= base; below += step) {
        void *page = mmap(below ? (void *)(base - below) : NULL, PAGE, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page == MAP_FAILED)
            return NULL;
        if ((intptr_t)page > base - limit && (intptr_t)page < base + limit)
            return page;
        munmap(page, PAGE);
    }
    return NULL;
}

static const char *prepare(const struct libcrypto *lib, const struct redirect *redirect,
                           struct stub *stub)
{
    if (!redirect->target)
        return "a function that the shim needs was not found in it";
    const uint8_t *site = patch_site(redirect);
    size_t needed = site + JUMP_LENGTH - (const uint8_t *)redirect->target;
    if (code_length(&lib->object, redirect->target) < needed ||
        (redirect->original && !prologue_move(emit(stub->original, endbr64, 4), site)))
        return "one of its functions starts with code that the shim can't move";
    emit_entry(stub->entry, redirect);
    return NULL;
}

/* Returns how many sites, from the first, now have this protection. */
static size_t protect(const struct redirect *redirects, size_t count, int protection)
{
    size_t done = 0;
    for (; done < count; done++) {
        uintptr_t site = (uintptr_t)patch_site(&redirects[done]), page = site & -(uintptr_t)PAGE;
        if (mprotect((void *)page, site + JUMP_LENGTH - page, protection) != 0)
            break;
    }
    return done;
}

/*
 * The pages stay executable while they are written. A policy such as SELinux's may let execute
 * permission go and then refuse to give it back, which would leave the library dead.
 */
static const char *commit(const struct redirect *redirects, size_t count, struct stub *stubs)
{
    static const char denied[] = "the system denies mprotect on code";
    if (mprotect(stubs, PAGE, PROT_READ | PROT_EXEC) != 0)
        return denied;
    size_t writable = protect(redirects, count, PROT_READ | PROT_WRITE | PROT_EXEC);
    for (size_t i = 0; writable == count && i < count; i++) {
        const struct redirect *redirect = &redirects[i];
        uint8_t *site = patch_site(redirect);
        int direct = redirect->passing == CONTEXT_NONE && within_reach(site, redirect->replacement);
        if (redirect->original)
            *redirect->original = stubs[i].original;
        emit_jump(site, direct ? redirect->replacement : stubs[i].entry);
    }
    protect(redirects, writable, PROT_READ | PROT_EXEC);
    return writable == count ? NULL : denied;
}

const char *redirect_install(const struct libcrypto *lib, const struct redirect *redirects,
                             size_t count)
{
    if (lib->unpatchable)
        return lib->unpatchable;
    struct stub *stubs = count <= PAGE / sizeof *stubs ? map_near(lib) : NULL;
    if (!stubs)
        return "no memory could be mapped near it";
    const char *failure = NULL;
    for (size_t i = 0; i < count && !failure; i++)
        failure = prepare(lib, &redirects[i], &stubs[i]);
    if (!failure)
        failure = commit(redirects, count, stubs);
    if (failure)
        munmap(stubs, PAGE);
    return failure;
}
