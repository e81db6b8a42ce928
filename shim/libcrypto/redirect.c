#include "libcrypto/redirect.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "libcrypto/prologue.h"

SHIM_THREAD_LOCAL void *redirect_context;

enum { PAGE = 4096 };

struct stub {
    _Alignas(64) uint8_t entry[56]; /* passes the context and jumps to the replacement */
    const uint8_t *tried;           /* where a jump to it was, if that was only for a while */
    uint8_t original[64];           /* a landing pad and the moved prologue */
};

/* Mapped near the library. The sets of one batch share it. */
struct page {
    struct page *earlier;
    size_t used;
    struct stub stubs[PAGE / sizeof(struct stub) - 1];
};

static struct page *latest[REDIRECT_LIBC_SLOT + 1];

/* The thread's own, so that the child of another thread's fork is in none. */
static SHIM_THREAD_LOCAL struct redirect_batch *current;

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

static struct page *map_near(const struct libcrypto *lib)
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

/* "its NAME" and a complaint. The text is never freed. */
static const char *blame(const void *function, const char *complaint)
{
    Dl_info symbol;
    char *text;
    int named = dladdr(function, &symbol) && symbol.dli_saddr == function && symbol.dli_sname;
    return asprintf(&text, "%s%s %s", named ? "its " : "one of its functions",
                    named ? symbol.dli_sname : "", complaint) < 0
               ? "one of its functions can't be redirected"
               : text;
}

/* Whether a target's own code has to show that its callers keep to the ABI. */
enum evidence { EVIDENCE_NEEDED, EVIDENCE_ELSEWHERE };

static const char *prepare(const struct libcrypto *lib, const struct redirect *redirect,
                           enum evidence evidence, struct stub *stub)
{
    static const char breakpoint[] = "has a debugger's breakpoint on it (set that after the "
                                     "library has loaded, or use a hardware breakpoint)";
    const uint8_t *target = redirect->target;
    if (!target)
        return "a function that the shim needs was not found in it";
    const uint8_t *obstacle = prologue_move(emit(stub->original, endbr64, 4), patch_site(redirect));
    if (obstacle)
        return blame(target, *obstacle == BREAKPOINT
                                 ? breakpoint
                                 : "is too short, or starts with code that the shim can't move");
    const enum walk unknown = evidence == EVIDENCE_NEEDED
                                  ? code_find_unknown_call(&lib->object, target, &current->memory)
                                  : WALK_FOUND;
    if (unknown != WALK_FOUND)
        return blame(target, unknown == WALK_BREAKPOINT
                                 ? breakpoint
                                 : "may have callers that the compiler has fitted to it");
    emit_entry(stub->entry, redirect);
    return NULL;
}

/* The pages that these bytes touch. */
static struct page_span span_of(const void *start, size_t length)
{
    const uintptr_t at = (uintptr_t)start, mask = -(uintptr_t)PAGE;
    return (struct page_span){at & mask, (at + length + PAGE - 1) & mask};
}

static int is_open(struct page_span span)
{
    for (size_t i = 0; i < current->count; i++)
        if (current->open[i].start <= span.start && span.end <= current->open[i].end)
            return 1;
    return 0;
}

/*
 * The pages stay executable while they are written. A policy such as SELinux's may let execute
 * permission go and then refuse to give it back, which would leave the library dead.
 *
 * One call for all of the library's code would be quicker. But a process and each of its forks are
 * charged for pages that have been writable, and locked ones are copied.
 */
static int open_span(struct page_span span)
{
    if (is_open(span))
        return 1;
    struct page_span *joined = current->open, *const unused = current->open + current->count;
    while (joined < unused && (span.end < joined->start || joined->end < span.start))
        joined++;
    if (joined == current->open + SHIM_COUNT_OF(current->open) ||
        mprotect((void *)span.start, span.end - span.start, PROT_READ | PROT_WRITE | PROT_EXEC))
        return 0;
    if (joined == unused)
        current->open[current->count++] = span;
    joined->start = span.start < joined->start ? span.start : joined->start;
    joined->end = span.end > joined->end ? span.end : joined->end;
    return 1;
}

/* Inlined, it makes newer gccs warn of a dangling pointer, which redirect_end rules out. */
SHIM_NOINLINE void redirect_begin(struct redirect_batch *batch)
{
    batch->count = batch->memory.count = 0;
    if (!current)
        current = batch;
}

void redirect_end(struct redirect_batch *batch)
{
    if (current == batch)
        current = NULL;
    for (const struct page_span *span = batch->open; span < batch->open + batch->count; span++)
        mprotect((void *)span->start, span->end - span->start, PROT_READ | PROT_EXEC);
}

static const char denied[] = "the system denies mprotect on code";

/* Makes the library's latest page an open one with room for `count` stubs, or returns why not. */
static const char *make_room(const struct libcrypto *lib, size_t count)
{
    struct page *page = latest[lib->slot];
    if (page && is_open(span_of(page, PAGE)) && page->used + count <= SHIM_COUNT_OF(page->stubs))
        return NULL;
    page = count <= SHIM_COUNT_OF(page->stubs) ? map_near(lib) : NULL;
    if (!page)
        return "no memory could be mapped near it";
    if (!open_span(span_of(page, PAGE))) {
        munmap(page, PAGE);
        return denied;
    }
    page->earlier = latest[lib->slot];
    latest[lib->slot] = page;
    return NULL;
}

/*
 * Valgrind sees changes in the stubs but not in a file's code, so it may go on taking a jump that
 * was only there for a while. That jump's stub therefore always leads where the function does.
 */
static void update_tried(struct page *page, const uint8_t *site, const void *destination)
{
    for (; page && is_open(span_of(page, PAGE)); page = page->earlier)
        for (struct stub *stub = page->stubs; stub < page->stubs + page->used; stub++)
            if (stub->tried == site)
                emit_jump(stub->entry, destination);
}

static const char *install(const struct libcrypto *lib, const struct redirect *redirects,
                           size_t count, enum evidence evidence)
{
    const char *failure = lib->unpatchable ? lib->unpatchable : make_room(lib, count);
    if (failure)
        return failure;
    struct page *page = latest[lib->slot];
    struct stub *stubs = page->stubs + page->used;
    for (size_t i = 0; i < count && !failure; i++)
        failure = prepare(lib, &redirects[i], evidence, &stubs[i]);
    if (failure)
        return failure;
    for (size_t i = 0; i < count; i++)
        if (!open_span(span_of(patch_site(&redirects[i]), JUMP_LENGTH)))
            return denied;

    page->used += count;
    for (size_t i = 0; i < count; i++) {
        const struct redirect *redirect = &redirects[i];
        uint8_t *site = patch_site(redirect);
        int direct = redirect->passing == CONTEXT_NONE && within_reach(site, redirect->replacement);
        if (redirect->original)
            *redirect->original = stubs[i].original;
        emit_jump(site, direct ? redirect->replacement : stubs[i].entry);
        update_tried(page, site, stubs[i].entry);
    }
    return NULL;
}

static const char *install_in_batch(const struct libcrypto *lib, const struct redirect *redirects,
                                    size_t count, enum evidence evidence)
{
    struct redirect_batch batch;
    redirect_begin(&batch);
    const char *failure = install(lib, redirects, count, evidence);
    redirect_end(&batch);
    return failure;
}

const char *redirect_install(const struct libcrypto *lib, const struct redirect *redirects,
                             size_t count)
{
    /* glibc can't be built with link-time optimisation, and its system calls are leaves. */
    return install_in_batch(lib, redirects, count,
                            lib->slot == REDIRECT_LIBC_SLOT ? EVIDENCE_ELSEWHERE : EVIDENCE_NEEDED);
}

const char *redirect_install_leaves(const struct libcrypto *lib, const struct redirect *redirects,
                                    size_t count)
{
    return install_in_batch(lib, redirects, count, EVIDENCE_ELSEWHERE);
}

const char *redirect_during(const struct libcrypto *lib, const struct redirect *redirect,
                            void (*experiment)(void *context))
{
    uint8_t *site = patch_site(redirect), before[JUMP_LENGTH];
    memcpy(before, site, sizeof before);
    struct redirect_batch batch;
    redirect_begin(&batch);
    const char *failure = install(lib, redirect, 1, EVIDENCE_ELSEWHERE);
    if (!failure) {
        struct stub *stub = &latest[lib->slot]->stubs[latest[lib->slot]->used - 1];
        experiment(redirect->context);
        prologue_restore(site, before);
        stub->tried = site;
        emit_jump(stub->entry, stub->original);
    }
    redirect_end(&batch);
    return failure;
}

void redirect_release(const struct libcrypto *lib)
{
    while (latest[lib->slot]) {
        struct page *page = latest[lib->slot];
        latest[lib->slot] = page->earlier;
        munmap(page, PAGE);
    }
}
