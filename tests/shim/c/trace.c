/*
 * The trap flag raises SIGTRAP after every instruction, and the handler finds the registers in its
 * signal frame. That needs no ptrace, and works for whatever the CPU can run.
 *
 * At exit there is one tab-separated line for each instruction that ran: its file, its offset
 * there, its bytes, and for each of enum word that differed between two runs, `word=case`.
 */
#include "trace.h"

#include <cpuid.h>
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

/* A step's words: the general registers in ucontext's order, k0..7, hashes of ymm0..15, and rip. */
enum word { MASKS = REG_RIP, VECTORS = MASKS + 8, NEXT = VECTORS + 16, WORDS };

enum { SITES = 1 << 18, TRAP_FLAG = 0x100, LONGEST_INSTRUCTION = 15 };
enum { XSAVE_SSE = 1, XSAVE_YMM = 2, XSAVE_MASKS = 5, XSAVE_XMM_AT = 160, XSAVE_IN_USE_AT = 512 };

static struct site {
    uintptr_t address;
    const char **differed; /* by word, the first case in which it did; NULL while none has */
} sites[SITES];

static uint64_t (*first_run)[WORDS];
static size_t capacity, step, runs, site_count, ymm_at, masks_at;
static const char *current;
static struct site *previous;
static uintptr_t caller_stack, callee_stack;
static int diverged;

static _Noreturn void fail(const char *why)
{
    fprintf(stderr, "trace: %s (%s)\n", why, current ? current : "no case");
    _Exit(2);
}

static struct site *site_at(uintptr_t address)
{
    size_t i = address % SITES;
    while (sites[i].address && sites[i].address != address)
        i = (i + 1) % SITES;
    if (!sites[i].address && ++site_count > SITES / 2)
        fail("too many different instructions");
    sites[i].address = address;
    return &sites[i];
}

/* A word of the XSAVE area. Parts that are in their initial state are zero, and not written. */
static uint64_t saved(const char *area, int part, size_t offset)
{
    uint64_t in_use = 1 << XSAVE_SSE, word = 0;
    if (ymm_at)
        memcpy(&in_use, area + XSAVE_IN_USE_AT, sizeof in_use);
    if (in_use >> part & 1)
        memcpy(&word, area + offset, sizeof word);
    return word;
}

static void read_words(uint64_t *words, const mcontext_t *state)
{
    const char *area = (const char *)state->fpregs;
    memcpy(words, state->gregs, MASKS * sizeof *words);
    for (size_t i = 0; i < 8; i++)
        words[MASKS + i] = saved(area, XSAVE_MASKS, masks_at + 8 * i);
    for (size_t i = 0; i < 16; i++) {
        uint64_t hash = 0;
        for (size_t j = 0; j < 4; j++) {
            hash ^= j < 2 ? saved(area, XSAVE_SSE, XSAVE_XMM_AT + 16 * i + 8 * j)
                          : saved(area, XSAVE_YMM, ymm_at + 16 * i + 8 * (j - 2));
            hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
        }
        words[VECTORS + i] = hash;
    }
    words[NEXT] = (uint64_t)state->gregs[REG_RIP];
}

/* The handler can't allocate: the code that it interrupts may be malloc. */
static void note(struct site *site, enum word word)
{
    static const char *pool[SITES / 2][WORDS];
    static size_t used;
    if (!site->differed)
        site->differed = pool[used++];
    if (!site->differed[word])
        site->differed[word] = current;
}

static void record(const mcontext_t *state, int returned)
{
    uint64_t words[WORDS] = {0};
    struct site *site = returned ? NULL : site_at((uintptr_t)state->gregs[REG_RIP]);
    if (site)
        read_words(words, state);
    if (step == capacity)
        fail("too many steps in one run");
    if (runs == 0) {
        memcpy(first_run[step], words, sizeof words);
    } else if (words[NEXT] != first_run[step][NEXT]) {
        note(previous ? previous : site_at(first_run[0][NEXT]), NEXT);
        diverged = 1;
    } else {
        for (int word = 0; site && word < NEXT; word++)
            if (words[word] != first_run[step][word])
                note(site, word);
    }
    previous = site;
    step++;
}

/* A call is what stores a return address just past the instruction before. */
static void on_step(int signal, siginfo_t *info, void *context)
{
    static uintptr_t last;
    (void)signal, (void)info;
    mcontext_t *state = &((ucontext_t *)context)->uc_mcontext;
    uintptr_t stack = (uintptr_t)state->gregs[REG_RSP];
    if (!callee_stack) {
        if (stack + 8 == caller_stack && *(uintptr_t *)stack - last - 1 < LONGEST_INSTRUCTION)
            callee_stack = stack;
        caller_stack = stack;
        last = (uintptr_t)state->gregs[REG_RIP];
        if (!callee_stack)
            return;
        if (last == (uintptr_t)trace_stop)
            fail("no function was called; was it inlined?");
    }
    record(state, stack > callee_stack);
    if (stack > callee_stack || diverged)
        state->gregs[REG_EFL] &= ~TRAP_FLAG;
}

static void end_case(void)
{
    if (current && runs < 2)
        fail("a case needs at least two runs");
}

static void print_sites(void)
{
    end_case();
    for (const struct site *site = sites; site < sites + SITES; site++) {
        Dl_info place;
        if (!site->address)
            continue;
        if (!dladdr((void *)site->address, &place))
            place = (Dl_info){.dli_fname = "generated code"};
        printf("%s\t%lx\t", place.dli_fname, site->address - (uintptr_t)place.dli_fbase);
        for (int i = 0; i < LONGEST_INSTRUCTION; i++)
            printf("%02x", ((const uint8_t *)site->address)[i]);
        for (int word = 0; site->differed && word < WORDS; word++)
            if (site->differed[word])
                printf("\t%d=%s", word, site->differed[word]);
        putchar('\n');
    }
}

static size_t xsave_offset(unsigned part)
{
    unsigned size, offset, ecx, edx;
    return __get_cpuid_count(0xd, part, &size, &offset, &ecx, &edx) ? offset : 0;
}

static void set_up(void)
{
    ymm_at = xsave_offset(XSAVE_YMM);
    masks_at = xsave_offset(XSAVE_MASKS);
    capacity = 1 << 22; /* only the pages that get used cost memory */
    first_run = calloc(capacity, sizeof *first_run);
    struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
    if (!first_run || sigaction(SIGTRAP, &action, NULL) || atexit(print_sites))
        fail("can't start");
}

void trace_case(const char *format, ...)
{
    if (!first_run)
        set_up();
    end_case();
    char *name;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&name, format, arguments) < 0)
        fail("out of memory");
    va_end(arguments);
    current = name;
    runs = 0;
}

void trace_start(void)
{
    if (!current)
        fail("call trace_case first");
    step = caller_stack = callee_stack = diverged = 0;
    previous = NULL;
    __asm__ volatile("lea -128(%%rsp), %%rsp\n" /* past the red zone */
                     "pushfq\n"
                     "orq %0, (%%rsp)\n"
                     "popfq\n"
                     "lea 128(%%rsp), %%rsp" ::"i"(TRAP_FLAG)
                     : "cc", "memory");
}

void trace_stop(void)
{
    if (!step)
        fail("this system does not single-step");
    runs++;
}

void *trace_symbol(const char *name)
{
    char variable[128];
    snprintf(variable, sizeof variable, "TRACE_OFFSET_%s", name);
    const char *offset = getenv(variable);
    void *shim = dlopen("libshim.so", RTLD_NOW | RTLD_NOLOAD);
    struct link_map *map;
    if (!offset || !shim || dlinfo(shim, RTLD_DI_LINKMAP, &map))
        fail("trace_symbol needs a shim, and the name among trace()'s symbols");
    return (void *)(map->l_addr + strtoul(offset, NULL, 16));
}
