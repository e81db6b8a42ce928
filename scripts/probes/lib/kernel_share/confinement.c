#include "confinement.h"

#include <errno.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "compiler.h"

static atomic_bool asked;

bool confined(void)
{
    return asked;
}

/* libseccomp asks for a filter of NULL, or for strict mode with flags, to learn what works. */
static bool confines(long number, long a, long b, long c)
{
    if ((int)number == SYS_prctl)
        return (int)a == PR_SET_SECCOMP && (b == SECCOMP_MODE_STRICT || c);
    return (int)number == SYS_seccomp && (((int)a == SECCOMP_SET_MODE_STRICT && !(int)b) ||
                                          ((int)a == SECCOMP_SET_MODE_FILTER && c));
}

static long watched_call(long number, long a, long b, long c, long d, long e, long f)
{
    enum { LAST_ERRNO = 4095 };
    if (confines(number, a, b, c))
        asked = true;
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    if (result < 0 && result >= -LAST_ERRNO) {
        errno = (int)-result;
        return -1;
    }
    return result;
}

/* These stand in for libc's two, which likewise take all their arguments whatever was passed. */
SHIM_EXPORT long our_syscall(long, long, long, long, long, long, long) __asm__("syscall");
long our_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    return watched_call(number, a, b, c, d, e, f);
}

SHIM_EXPORT int our_prctl(int, long, long, long, long) __asm__("prctl");
int our_prctl(int option, long a, long b, long c, long d)
{
    return (int)watched_call(SYS_prctl, option, a, b, c, d, 0);
}
