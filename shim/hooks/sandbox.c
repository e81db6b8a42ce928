#include "hooks/sandbox.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "libcrypto/redirect.h"

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's, from 2.32 */
extern char __libc_single_threaded __attribute__((weak));

static atomic_bool suspected = true;

static int (*stock_prctl)(int, long, long, long, long);
static long (*stock_syscall)(long, long, long, long, long, long, long);

/* Giving up new privileges comes first, and warns of a filter that is installed without libc. */
static bool confines(int option)
{
    return option == PR_SET_SECCOMP || option == PR_SET_NO_NEW_PRIVS;
}

static int watch_prctl(int option, long a, long b, long c, long d)
{
    if (confines(option))
        suspected = true;
    return stock_prctl(option, a, b, c, d);
}

static long watch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if ((int)number == SYS_seccomp || ((int)number == SYS_prctl && confines((int)a)))
        suspected = true;
    return stock_syscall(number, a, b, c, d, e, f);
}

static int redirect_if_libc(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    const struct libcrypto libc = {.object = object_from(info), .slot = REDIRECT_LIBC_SLOT};
    const char *soname = object_string(&libc.object, DT_SONAME, 0);
    if (!soname || strcmp(soname, "libc.so.6") != 0)
        return 0;
    const struct redirect redirects[] = {
        {.target = object_function(&libc.object, "prctl"),
         .replacement = watch_prctl,
         .original = (void **)&stock_prctl},
        {.target = object_function(&libc.object, "syscall"),
         .replacement = watch_syscall,
         .original = (void **)&stock_syscall},
    };
    suspected = redirect_install(&libc, redirects, SHIM_COUNT_OF(redirects)) != NULL;
    return 1;
}

void sandbox_watch(void)
{
    /* Neither another thread nor a signal handler may run those functions while they change. */
    if (!&__libc_single_threaded || !__libc_single_threaded)
        return;
    sigset_t all, mask;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &mask);
    dl_iterate_phdr(redirect_if_libc, NULL);
    sigprocmask(SIG_SETMASK, &mask, NULL);
}

bool sandbox_suspected(void)
{
    return suspected;
}
