/* The counts of each process, until they are written to the report. */
#ifndef SHIM_REPORT_TALLIES_H
#define SHIM_REPORT_TALLIES_H

#include <stdbool.h>

#include "report/counter.h"

/* Turns counting on, here and in children to come. Returns false if there is no memory. */
bool tallies_start(void);

void tallies_count(enum counter counter);

/* One process's counts. */
struct tally {
    int pid;
    unsigned long long counts[COUNTER_COUNT];
};
typedef void tally_fn(const struct tally *tally);

/*
 * For a process that is exiting while an ancestor runs: offers its own counts to `deliver`, and
 * keeps them in the table if that fails. Returns whether they were delivered.
 */
bool tallies_offer(bool (*deliver)(const struct tally *tally));

/*
 * For a process that is exiting: whether it must report for the family. If an ancestor still runs,
 * that one will, and this one need make no system call.
 */
bool tallies_leave(bool has_its_line);

/* Whether this is the child of a vfork, in its parent's memory. It may call getpid. */
bool tallies_are_borrowed(void);

/* Whether no ancestor runs, and this is no child of a vfork. It may call getpid. */
bool tallies_are_eldest(void);

/* Has our tally collected even if it is empty. */
void tallies_owe_line(void);

/* Hands over, once, what ended relatives, our descendants and lastly we have counted. */
void tallies_collect(tally_fn *take);

#endif
