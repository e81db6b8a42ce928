#include "report/report.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "report/count.h"
#include "report/file.h"
#include "report/filter.h"
#include "report/message.h"
#include "report/witness.h"

static report_format *format;
static atomic_bool suspected;

/* Whoever sets this owns the next three. It stays set after the last line. */
static atomic_bool busy;
static struct text text;
static enum occasion now;
static bool all_written;

static void free_in_child(void)
{
    busy = false;
}

void report_start(const char *name, report_format *chosen)
{
    format = chosen;
    if (!filter_permits(ERRAND_START | ERRAND_WRITE))
        shim_warn("SHIM_REPORT=%s: the program's seccomp filter rules a report out", name);
    else if (!report_file_start(name))
        shim_warn("SHIM_REPORT=%s: %s; there will be no report. Name a writable file, or stderr",
                  name, message_of_error(errno));
    else if (pthread_atfork(NULL, NULL, free_in_child) || !tallies_start())
        shim_warn("SHIM_REPORT=%s: no memory for the counts; there will be no report", name);
    else
        shim_counting = 1;
    if (!shim_counting)
        witness(COULD_NOT_REPORT);
}

bool report_is_in_vfork(void)
{
    return shim_counting && filter_permits(ERRAND_PID) && tallies_are_borrowed();
}

void report_suspect_sandbox(void)
{
    suspected = true;
}

static void compose(const struct tally *tally)
{
    text.length = 0;
    text_add(&text, "\n");
    format(&text, tally, now);
}

/* A child's own line. It fails quietly, since an ancestor can still write it. */
static bool write_own(const struct tally *tally)
{
    compose(tally);
    const bool written = report_file_try(text.bytes, text.length);
    if (written)
        witness(CHILD_REPORTED);
    return written;
}

static void write_line(const struct tally *tally)
{
    compose(tally);
    all_written &= report_file_append(text.bytes, text.length);
}

static void write_due_lines(void)
{
    const bool can_write = filter_permits(ERRAND_WRITE);
    if (now == AT_SANDBOX) {
        tallies_owe_line();
    } else {
        const bool has_its_line = can_write && !suspected && tallies_offer(write_own);
        if (!tallies_leave(has_its_line) || !can_write)
            return;
    }
    all_written = true;
    tallies_collect(write_line);
    if (now != AT_SANDBOX)
        witness(all_written ? REPORTED : COULD_NOT_REPORT);
}

void report_write(enum occasion occasion)
{
    if (!shim_counting)
        return;
    if (occasion != AT_EXIT && !(filter_permits(ERRAND_WRITE | ERRAND_PID) && tallies_are_eldest()))
        return;
    if (atomic_exchange(&busy, true))
        return;
    const int saved = errno;
    int cancellable;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
    now = occasion;
    write_due_lines();
    busy = occasion != AT_SANDBOX;
    pthread_setcancelstate(cancellable, NULL);
    errno = saved;
}
