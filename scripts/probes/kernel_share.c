/*
 * Preloaded into untimed runs of stock by `shimbench compare`. It adds up the CPU time spent in
 * the functions of libcrypto that the exponentiation and the inverse replace, and changes no
 * result. They are found and redirected by the shim's own code.
 *
 * All processes add to the file that SHIMBENCH_LEDGER names, which measure/kernel_share.py reads.
 * Each maps it at start-up, while it still has its privileges and its root directory.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "hooks/inverse/find.h"
#include "lib/kernel_share/confinement.h"
#include "libcrypto/redirect.h"
#include "libcrypto/registry.h"

/* The ledger's words, in the order of kernel_share.py's `Ledger`. */
enum entry {
    MODEXP_NS,
    INVERSE_NS,
    OWN_NS,    /* what measuring has cost */
    ATTACHED,  /* libraries whose functions are timed */
    REFUSED,   /* libraries whose code could not be changed */
    UNTIMED,   /* calls in a process that may not read the clock */
    AT_CLOCKS, /* threads that are reading it, or were killed for that */
    ENTRIES
};

static atomic_llong *ledger;

/* Only the outermost call is timed: these functions call each other. */
static SHIM_THREAD_LOCAL bool inside;

/* Nanoseconds, or -1. A thread's CPU time takes a system call, which a sandbox may punish. */
static long long read_clock(clockid_t clock)
{
    const bool risky = clock == CLOCK_THREAD_CPUTIME_ID;
    const int saved = errno;
    struct timespec now;
    if (confined())
        return -1;
    if (risky)
        ledger[AT_CLOCKS]++;
    const int failed = clock_gettime(clock, &now);
    if (risky)
        ledger[AT_CLOCKS]--;
    errno = saved;
    return failed ? -1 : now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Two readings in a row, whose difference is the price of one. */
struct stopwatch {
    long long first, start;
};

static struct stopwatch begin(clockid_t clock)
{
    inside = true;
    const long long first = read_clock(clock);
    return (struct stopwatch){first, read_clock(clock)};
}

static void end(struct stopwatch watch, clockid_t clock, enum entry entry)
{
    /* A brief call is timed by the cheaper wall clock. If that ran on, it was off its CPU. */
    enum { LONGEST_BRIEF_NS = 20000 };
    const long long stop = read_clock(clock), price = watch.start - watch.first;
    inside = false;
    if (watch.first < 0 || stop < 0) {
        ledger[UNTIMED]++;
    } else if (clock == CLOCK_THREAD_CPUTIME_ID || stop - watch.first < LONGEST_BRIEF_NS) {
        ledger[entry] += stop - watch.start - price;
        ledger[OWN_NS] += 3 * price;
    }
}

/* Every argument and result of these functions is a pointer or an integer, so a word holds it. */
typedef uintptr_t word;
#define WORDS_2 word a, word b
#define WORDS_4 WORDS_2, word c, word d
#define WORDS_5 WORDS_4, word e
#define WORDS_6 WORDS_5, word f
#define WORDS_8 WORDS_6, word g, word h
#define WORDS_11 WORDS_8, word i, word j, word k
#define PASS_2 a, b
#define PASS_4 PASS_2, c, d
#define PASS_5 PASS_4, e
#define PASS_6 PASS_5, f
#define PASS_8 PASS_6, g, h
#define PASS_11 PASS_8, i, j, k

/* The context is where this library's original is kept. */
#define TIMED(name, arity, entry, clock)                                                           \
    static word name(WORDS_##arity)                                                                \
    {                                                                                              \
        word (*const stock)(WORDS_##arity) = *(void **)redirect_context;                           \
        if (inside)                                                                                \
            return stock(PASS_##arity);                                                            \
        const struct stopwatch watch = begin(clock);                                               \
        const word result = stock(PASS_##arity);                                                   \
        end(watch, clock, entry);                                                                  \
        return result;                                                                             \
    }
TIMED(one_power, 6, MODEXP_NS, CLOCK_THREAD_CPUTIME_ID)
TIMED(product_of_powers, 8, MODEXP_NS, CLOCK_THREAD_CPUTIME_ID)
TIMED(two_powers, 11, MODEXP_NS, CLOCK_THREAD_CPUTIME_ID)
TIMED(inverse, 5, INVERSE_NS, CLOCK_THREAD_CPUTIME_ID)
TIMED(gcd, 4, INVERSE_NS, CLOCK_THREAD_CPUTIME_ID)
TIMED(word_remainder, 2, INVERSE_NS, CLOCK_MONOTONIC)

static void attach(struct libcrypto *lib)
{
    enum { POWERS = 4, FUNCTIONS = 7 };
    static void *originals[LIBCRYPTO_SLOTS][FUNCTIONS];
    if (!lib->supported)
        return;
    struct redirect all[FUNCTIONS] = {
        {.target = libcrypto_function(lib, "BN_mod_exp_mont"), .replacement = one_power},
        {.target = libcrypto_function(lib, "BN_mod_exp_mont_consttime"), .replacement = one_power},
        {.target = libcrypto_function(lib, "BN_mod_exp_mont_consttime_x2"),
         .replacement = two_powers},
        {.target = libcrypto_function(lib, "BN_mod_exp2_mont"), .replacement = product_of_powers},
        {.target = lib->unpatchable ? NULL : inverse_find(lib), .replacement = inverse},
        {.target = libcrypto_function(lib, "BN_gcd"), .replacement = gcd},
        {.target = libcrypto_function(lib, "BN_mod_word"), .replacement = word_remainder},
    };
    for (size_t i = 0; i < FUNCTIONS; i++) {
        all[i].context = all[i].original = &originals[lib->slot][i];
        all[i].passing = CONTEXT_THREAD;
    }
    /* What can't be redirected here is out of the kernels' reach too. */
    struct redirect_batch batch;
    redirect_begin(&batch);
    ledger[redirect_install(lib, all, POWERS) ? REFUSED : ATTACHED]++;
    for (size_t i = POWERS; i < FUNCTIONS; i++)
        (void)redirect_install(lib, &all[i], 1);
    redirect_end(&batch);
}

static void map_ledger(void)
{
    const char *path = secure_getenv("SHIMBENCH_LEDGER");
    const int fd = path ? open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW) : -1;
    if (fd < 0)
        return;
    void *mapped = mmap(NULL, ENTRIES * sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    ledger = mapped == MAP_FAILED ? NULL : mapped;
    close(fd);
}

static void ignore(void) {}

static int is_libcrypto(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    const struct object object = object_from(info);
    *(size_t *)count += libcrypto_is(&object) != 0;
    return 0;
}

/* Whether a library has been loaded that we have not attached to. Makes no system call. */
static bool missed_a_library(void)
{
    size_t loaded = 0;
    dl_iterate_phdr(is_libcrypto, &loaded);
    return loaded && !registry_at(loaded - 1);
}

static void discover(const void *initialising)
{
    static const struct registry_events events = {attach, ignore, ignore};
    static bool tried;
    const int saved = errno;
    if (!tried && !confined())
        map_ledger();
    tried = true;
    if (ledger && confined()) {
        ledger[UNTIMED] += missed_a_library();
    } else if (ledger) {
        const long long before = read_clock(CLOCK_THREAD_CPUTIME_ID);
        registry_update(initialising, &events);
        ledger[OWN_NS] += read_clock(CLOCK_THREAD_CPUTIME_ID) - before;
    }
    errno = saved;
}

/* Every shared object's _init calls this: see shim/init.c. */
SHIM_EXPORT void __gmon_start__(void);
void __gmon_start__(void)
{
    const void *caller = __builtin_return_address(0);
    if (!object_self_holds(caller) && environ)
        discover(caller);
}

__attribute__((constructor)) static void start(void)
{
    discover(NULL);
}
