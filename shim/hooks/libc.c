#include "hooks/libc.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "libcrypto/redirect.h"
#include "report/filter.h"
#include "report/report.h"

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's, from 2.32 */
extern char __libc_single_threaded __attribute__((weak));

static int (*stock_prctl)(int, long, long, long, long);
static long (*stock_syscall)(long, long, long, long, long, long, long);
static void (*stock_exit)(int); /* NULL if its code was overwritten */

/* The kernel reads a signal mask before it turns down the rest of the call. */
static bool is_readable(const void *start, size_t length)
{
    enum { PAGE = 4096, WORD = 8, NO_SUCH_ACTION = -1 };
    const int saved = errno;
    bool readable = start != NULL;
    const uintptr_t first = (uintptr_t)start & -(uintptr_t)WORD;
    for (uintptr_t at = first; readable && at - first < (uintptr_t)start - first + length;
         at = (at | (PAGE - 1)) + 1)
        readable =
            stock_syscall(SYS_rt_sigprocmask, NO_SUCH_ACTION, (long)at, 0, WORD, 0, 0) == -1 &&
            errno != EFAULT;
    errno = saved;
    return readable;
}

/* Programs pass a bad address to learn whether there is seccomp at all. */
static struct filter_verdict judge(const struct sock_fprog *filter)
{
    if (!is_readable(filter, sizeof *filter) ||
        !is_readable(filter->filter, filter->len * sizeof *filter->filter))
        return (struct filter_verdict){0};
    return filter_judge(filter);
}

/* Returns the errands to allow again if the call fails. */
static unsigned before_confining(bool strict, bool filtering, long filter)
{
    /* What binds the child of a vfork does not bind the parent, whose memory this is. */
    if ((!strict && !filtering) || report_is_in_vfork())
        return 0;
    const struct filter_verdict verdict = filtering && filter_permits(ERRAND_WRITE)
                                              ? judge((const void *)filter)
                                              : (struct filter_verdict){EVERY_ERRAND, EVERY_ERRAND};
    if (verdict.failing & ERRAND_WRITE)
        report_write(AT_SANDBOX);
    return filter_forbid(verdict.fatal);
}

static unsigned before_prctl(int option, long mode, long filter)
{
    if (option == PR_SET_NO_NEW_PRIVS)
        report_suspect_sandbox();
    return option == PR_SET_SECCOMP
               ? before_confining(mode == SECCOMP_MODE_STRICT, mode == SECCOMP_MODE_FILTER, filter)
               : 0;
}

static long after(unsigned errands, long result)
{
    if (errands && result == -1)
        filter_allow(errands);
    return result;
}

static int watch_prctl(int option, long a, long b, long c, long d)
{
    const unsigned errands = before_prctl(option, a, b);
    return (int)after(errands, stock_prctl(option, a, b, c, d));
}

static long watch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    unsigned errands = 0;
    if ((int)number == SYS_prctl)
        errands = before_prctl((int)a, b, c);
    else if ((int)number == SYS_seccomp) /* strict mode with flags is another way to ask */
        errands = before_confining((int)a == SECCOMP_SET_MODE_STRICT && !(int)b,
                                   (int)a == SECCOMP_SET_MODE_FILTER, c);
    return after(errands, stock_syscall(number, a, b, c, d, e, f));
}

static void watch_exit(int status)
{
    report_write(AT_HASTY_EXIT);
    if (stock_exit)
        stock_exit(status);
    for (;;) { /* as libc does */
        stock_syscall(SYS_exit_group, status, 0, 0, 0, 0, 0);
        stock_syscall(SYS_exit, status, 0, 0, 0, 0, 0);
    }
}

static const char *const names[] = {"prctl", "syscall", "_exit", "_Exit"};
static void *const watchers[] = {watch_prctl, watch_syscall, watch_exit, watch_exit};

static int redirect_if_libc(struct dl_phdr_info *info, size_t size, void *done)
{
    (void)size;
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
        {.target = object_function(&libc.object, "_exit"), .replacement = watch_exit},
    };
    *(bool *)done = !redirect_install(&libc, redirects, SHIM_COUNT_OF(redirects));
    return 1;
}

/* No thread and no signal handler may run those functions while they change. */
static bool redirect_libc(bool before_main)
{
    bool done = false;
    if (!&__libc_single_threaded || !__libc_single_threaded)
        return done;
    sigset_t all, mask;
    sigfillset(&all);
    if (!before_main)
        sigprocmask(SIG_BLOCK, &all, &mask);
    dl_iterate_phdr(redirect_if_libc, &done);
    if (!before_main)
        sigprocmask(SIG_SETMASK, &mask, NULL);
    return done;
}

static int bind_import(const struct object *object, const struct import *import, void *unused)
{
    (void)unused;
    for (size_t i = 0; i < SHIM_COUNT_OF(names); i++)
        if (import->name == names[i])
            object_bind(object, import, watchers[i]);
    return 0;
}

/* Of the object that holds the address, or with NULL of all. One that wraps them is called next. */
static int bind_imports(struct dl_phdr_info *info, size_t size, void *address)
{
    (void)size;
    const struct object object = object_from(info);
    if ((!address || object_segment_at(&object, PT_LOAD, address)) &&
        !object_function(&object, "syscall") && !object_function(&object, "prctl") &&
        !object_function(&object, "_exit"))
        object_imports(&object, names, SHIM_COUNT_OF(names), bind_import, NULL);
    return 0;
}

static bool by_imports;

void libc_watch(bool before_main)
{
    static bool watching;
    if (watching)
        return;
    watching = true;
    if (redirect_libc(before_main))
        return;
    /* Where code can't be changed, callers' imports are. That misses only a call through dlsym. */
    stock_prctl = dlsym(RTLD_NEXT, "prctl");
    stock_syscall = dlsym(RTLD_NEXT, "syscall");
    stock_exit = dlsym(RTLD_NEXT, "_exit");
    by_imports = stock_prctl && stock_syscall && stock_exit;
    libc_follow(NULL);
}

void libc_follow(const void *address)
{
    if (by_imports)
        dl_iterate_phdr(bind_imports, (void *)address);
}
