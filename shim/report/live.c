#include "report/live.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "compiler.h"
#include "version.h"

enum { LANES = 512 };

/*
 * Each thread that counts takes the next lane, so that it has cache lines to itself. Past the last,
 * lanes are shared, which is still exact. A count only grows, whatever becomes of its thread.
 */
struct lanes {
    atomic_ullong taken;
    struct lane {
        _Alignas(128) atomic_ullong counts[COUNTER_COUNT];
    } lane[LANES];
};
_Static_assert(sizeof(struct lane) == 128, "the reader's stride");

static struct lanes own;
static struct fact facts[LIVE_FACTS];

#define COUNTER_FIELD(NAME, field) field " "

/* The reader finds it in our writable data. Any other change to it, or to lanes, is a new layout.
 */
__attribute__((used)) static struct beacon {
    _Alignas(16) char magic[16];
    const volatile struct beacon *self; /* tells it from a copy of the file */
    uint64_t layout, lane_count;
    const char *version, *counter_fields;
    struct lanes *own;
    struct lanes *family; /* shared with forks, which may write anything there */
    const void *library;
    const struct fact *facts;
    uint64_t fact_count;
} volatile beacon = {.magic = "libshim beacon",
                     .self = &beacon,
                     .layout = 1,
                     .lane_count = LANES,
                     .version = SHIM_VERSION,
                     .counter_fields = COUNTERS(COUNTER_FIELD),
                     .own = &own,
                     .facts = facts};

static SHIM_THREAD_LOCAL struct lane *own_lane, *family_lane;

static void start_afresh_in_child(void)
{
    own_lane = NULL;
    if (own.taken) {
        memset(own.lane, 0, (own.taken < LANES ? own.taken : LANES) * sizeof *own.lane);
        own.taken = 0;
    }
}

void live_start(void)
{
    void *shared =
        mmap(NULL, sizeof(struct lanes), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    beacon.family = shared == MAP_FAILED ? NULL : shared;
    pthread_atfork(NULL, NULL, start_afresh_in_child);
}

static struct lane *take(struct lanes *lanes)
{
    return lanes ? &lanes->lane[lanes->taken++ % LANES] : NULL;
}

void live_count(enum counter counter)
{
    if (SHIM_UNLIKELY(!own_lane)) {
        family_lane = take(beacon.family);
        own_lane = take(&own);
    }
    /* In this order, so that a reader who takes them in the other finds the family's no smaller. */
    if (family_lane)
        atomic_fetch_add_explicit(&family_lane->counts[counter], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&own_lane->counts[counter], 1, memory_order_release);
}

void live_publish(const void *library, const struct fact *given, size_t count)
{
    memcpy(facts, given, count * sizeof *facts);
    atomic_thread_fence(memory_order_release);
    beacon.fact_count = count;
    beacon.library = library;
}
