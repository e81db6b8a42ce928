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

static bool is_harmless(unsigned result)
{
    const unsigned action = result & SECCOMP_RET_ACTION_FULL;
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG || action == SECCOMP_RET_ERRNO;
}

/* Runs the filter. One that goes on to the call's arguments, or does more than compare, fails. */
static bool spares(const struct sock_fprog *filter, unsigned number)
{
    unsigned value = 0;
    for (size_t at = 0; at < filter->len; at++) {
        const struct sock_filter step = filter->filter[at];
        switch (step.code) {
        case BPF_LD | BPF_W | BPF_ABS:
            if (step.k > offsetof(struct seccomp_data, arch))
                return false;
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
            return is_harmless(step.k);
        default:
            return false;
        }
    }
    return false;
}

unsigned filter_verdict(const struct sock_fprog *filter)
{
    unsigned errands = 0;
    for (size_t i = 0; i < SHIM_COUNT_OF(calls); i++)
        if (!spares(filter, calls[i].number))
            errands |= calls[i].errands;
    return errands;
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
