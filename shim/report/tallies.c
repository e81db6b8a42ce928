/*
 * The processes of one family, made by forks of the one that first loaded libcrypto, count in one
 * shared table. A fork handler and an exit may run in a sandbox, so neither makes a system call
 * here. A sandboxed process can also write anything into the table, so no
 * index from it is trusted.
 */
#include "report/tallies.h"

#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

/* Before glibc 2.34 these are in libpthread, which the program may not have. */
#pragma weak pthread_mutexattr_init
#pragma weak pthread_mutexattr_setpshared
#pragma weak pthread_mutexattr_setrobust

enum { MEMBERS = 4096 }; /* later children count as part of their parent */
#define NOBODY (~0u)

struct member {
    _Alignas(64) atomic_ullong counts[COUNTER_COUNT];
    /* Robust, and never unlocked: the kernel clears its owner at any exit, and at exec. */
    pthread_mutex_t life;
    int pid;
    unsigned parent;
    atomic_bool exiting;
    atomic_bool owed; /* a line, even if it counted nothing */
};

static struct table {
    atomic_ullong joined;
    struct member members[MEMBERS];
} * table;

static unsigned own = NOBODY;
/* In a page that every fork wipes. If it is false, `own` is an ancestor's row. */
static bool *has_own_row;

static atomic_ullong *own_counts;

static int holder(const struct member *member)
{
    return __atomic_load_n(&member->life.__data.__lock, __ATOMIC_SEQ_CST) & FUTEX_TID_MASK;
}

static bool is_running(unsigned row)
{
    return holder(&table->members[row]) && !table->members[row].exiting;
}

static unsigned parent_of(unsigned row)
{
    const unsigned parent = *(volatile unsigned *)&table->members[row].parent;
    return parent < row ? parent : NOBODY;
}

static void hold_for_life(pthread_mutex_t *life)
{
    pthread_mutexattr_t kind;
    if (pthread_mutexattr_setrobust && !pthread_mutexattr_init(&kind) &&
        !pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED) &&
        !pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST) &&
        !pthread_mutex_init(life, &kind))
        (void)pthread_mutex_trylock(life); /* it is new, and no one ever waits for it */
}

static void join(void)
{
    const unsigned long long row = table->joined++;
    *has_own_row = row < MEMBERS;
    if (row >= MEMBERS)
        return;
    struct member *member = &table->members[row];
    member->parent = own;
    hold_for_life(&member->life);
    /* A forked child's one thread has the process's number. */
    member->pid = row && holder(member) ? holder(member) : getpid();
    own = (unsigned)row;
    own_counts = member->counts;
}

bool tallies_start(void)
{
    const int access = PROT_READ | PROT_WRITE;
    table = mmap(NULL, sizeof *table, access, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    has_own_row = mmap(NULL, sizeof *has_own_row, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (table == MAP_FAILED || has_own_row == MAP_FAILED || pthread_atfork(NULL, NULL, join))
        return false;
    /* _Fork and clone run no fork handler. */
    madvise(has_own_row, sizeof *has_own_row, MADV_WIPEONFORK);
    join();
    return true;
}

void tallies_count(enum counter counter)
{
    atomic_fetch_add_explicit(&own_counts[counter], 1, memory_order_relaxed);
}

static bool runs_at_or_above(unsigned row)
{
    while (row != NOBODY && !is_running(row))
        row = parent_of(row);
    return row != NOBODY;
}

bool tallies_are_borrowed(void)
{
    return *has_own_row && table->members[own].pid != getpid();
}

bool tallies_are_eldest(void)
{
    return *has_own_row && !runs_at_or_above(parent_of(own)) && !tallies_are_borrowed();
}

static struct tally drain(struct member *member)
{
    struct tally tally = {.pid = member->pid};
    for (int counter = 0; counter < COUNTER_COUNT; counter++)
        tally.counts[counter] = atomic_exchange(&member->counts[counter], 0);
    return tally;
}

bool tallies_offer(bool (*deliver)(const struct tally *tally))
{
    if (!*has_own_row || !runs_at_or_above(parent_of(own)))
        return false;
    const struct tally tally = drain(&table->members[own]);
    if (deliver(&tally))
        return true;
    for (int counter = 0; counter < COUNTER_COUNT; counter++)
        table->members[own].counts[counter] += tally.counts[counter];
    return false;
}

bool tallies_leave(bool has_its_line)
{
    /* Announce, and then look: of two that exit together, at least one sees the other. */
    if (*has_own_row) {
        table->members[own].owed = !has_its_line;
        table->members[own].exiting = true;
    }
    return !runs_at_or_above(own);
}

void tallies_owe_line(void)
{
    table->members[own].owed = true;
}

static bool descends_from_us(unsigned row)
{
    while (row != NOBODY && row != own)
        row = parent_of(row);
    return row == own;
}

static void collect(unsigned row, tally_fn *take)
{
    struct member *member = &table->members[row];
    bool wanted = atomic_exchange(&member->owed, false);
    const struct tally tally = drain(member);
    for (int counter = 0; counter < COUNTER_COUNT; counter++)
        wanted |= tally.counts[counter] != 0;
    if (wanted)
        take(&tally);
}

void tallies_collect(tally_fn *take)
{
    for (unsigned row = 0; row < MEMBERS && row < table->joined; row++)
        if (row != own && (!is_running(row) || descends_from_us(row)))
            collect(row, take);
    collect(own, take);
}
