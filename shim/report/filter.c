#include "report/filter.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "compiler.h"

static const struct {
    unsigned number, errands;
} calls[] = {
    {SYS_openat, ERRAND_START | ERRAND_WRITE},
    {SYS_newfstatat, ERRAND_START | ERRAND_WRITE},
    {SYS_close, ERRAND_START | ERRAND_WRITE},
    {SYS_fcntl, ERRAND_START},
    {SYS_readlink, ERRAND_START},
    {SYS_getcwd, ERRAND_START},
    {SYS_madvise, ERRAND_START},
    {SYS_getpid, ERRAND_START | ERRAND_PID},
    {SYS_write, ERRAND_WRITE},
    {SYS_prlimit64, ERRAND_WRITE},
    {SYS_poll, ERRAND_WRITE},
    {SYS_rt_sigprocmask, ERRAND_WRITE},
    {SYS_rt_sigpending, ERRAND_WRITE},
    {SYS_rt_sigtimedwait, ERRAND_WRITE},
    {SYS_pread64, ERRAND_READ},
};

static atomic_uint forbidden;

/* Runs the filter. One that looks at the arguments, or does more than compare, may do the worst. */
static unsigned action_on(const struct sock_fprog *filter, unsigned number)
{
    unsigned value = 0;
    for (size_t at = 0; at < filter->len; at++) {
        const struct sock_filter step = filter->filter[at];
        switch (step.code) {
        case BPF_LD | BPF_W | BPF_ABS:
            if (step.k > offsetof(struct seccomp_data, arch))
                return SECCOMP_RET_KILL_THREAD;
            value = step.k == offsetof(struct seccomp_data, nr) ? number : AUDIT_ARCH_X86_64;
            break;
        case BPF_ALU | BPF_AND:
            value &= step.k;
            break;
        case BPF_JMP:
            at += step.k;
            break;
        case BPF_JMP | BPF_JEQ:
            at += value == step.k ? step.jt : step.jf;
            break;
        case BPF_JMP | BPF_JGT:
            at += value > step.k ? step.jt : step.jf;
            break;
        case BPF_JMP | BPF_JGE:
            at += value >= step.k ? step.jt : step.jf;
            break;
        case BPF_JMP | BPF_JSET:
            at += value & step.k ? step.jt : step.jf;
            break;
        case BPF_RET:
            return step.k & SECCOMP_RET_ACTION_FULL;
        default:
            return SECCOMP_RET_KILL_THREAD;
        }
    }
    return SECCOMP_RET_KILL_THREAD;
}

struct filter_verdict filter_judge(const struct sock_fprog *filter)
{
    struct filter_verdict verdict = {0};
    for (size_t i = 0; i < SHIM_COUNT_OF(calls); i++) {
        const unsigned action = action_on(filter, calls[i].number);
        if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG)
            continue;
        verdict.failing |= calls[i].errands;
        verdict.fatal |= action == SECCOMP_RET_ERRNO ? 0 : calls[i].errands;
    }
    return verdict;
}

unsigned filter_forbid(unsigned errands)
{
    return errands & ~atomic_fetch_or(&forbidden, errands);
}

void filter_allow(unsigned errands)
{
    forbidden &= ~errands;
}

bool filter_permits(unsigned errands)
{
    return !(forbidden & errands);
}
