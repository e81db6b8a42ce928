/* Exact instruction counts without hardware counters: the CPU traps after each instruction. */
#ifndef PROBES_SINGLE_STEP_H
#define PROBES_SINGLE_STEP_H

#include <signal.h>

static volatile long single_steps;

static void single_step_count(int number)
{
    (void)number;
    single_steps++;
}

/* Flips the trap flag. It steps over the red zone, where the compiler may keep values. */
static inline void single_step_toggle(void)
{
    __asm__ volatile("lea -128(%%rsp), %%rsp; pushfq; xorq $0x100, (%%rsp); popfq;"
                     "lea 128(%%rsp), %%rsp" ::
                         : "cc", "memory");
}

/* The count includes a few instructions of its own, the same on every call. */
static __attribute__((noinline)) long instructions_in(void (*run)(long), long argument)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = single_step_count}, NULL);
    single_steps = 0;
    single_step_toggle();
    run(argument);
    single_step_toggle();
    return single_steps;
}

#endif
