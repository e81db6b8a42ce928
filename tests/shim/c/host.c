/*
 * Does to itself what real programs do, one step for each argument. A step that makes a child
 * gives it the steps up to the matching `join`, waits for it, and prints how it ended if not with
 * status 0. `add` is one call of BN_add, so a report's count is the number of those.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libcrypto/bignum.h"

#define MUST(call) ((call) ? (void)0 : (perror(#call), _exit(9)))
#define IS(name) (strcmp(*step, name) == 0)

enum { NOBODY = 65534, DESCRIPTORS = 1024, CROWD = 4200 };

static int (*bn_add)(BIGNUM *, const BIGNUM *, const BIGNUM *);

static void load(void)
{
    void *library = dlopen("libcrypto.so.3", RTLD_NOW);
    MUST(library && (bn_add = dlsym(library, "BN_add")));
}

static void add(void)
{
    uint64_t limbs[2] = {1};
    BIGNUM x = {limbs, 1, 2, 0, BN_FLG_STATIC_DATA};
    MUST(bn_add(&x, &x, &x));
}

#define ALLOW(name)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static long without_libc(long number, long a, long b, long c)
{
    __asm__ volatile("xor %%r10d, %%r10d; xor %%r8d, %%r8d; syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c)
                     : "rcx", "r8", "r10", "r11", "cc", "memory");
    return number;
}

/* All of syscall's six arguments, and its errno, are as ever. */
static void use_syscall(void)
{
    const int self = open("/proc/self/exe", O_RDONLY);
    MUST(syscall(SYS_mmap, 0L, 1L, PROT_READ, MAP_PRIVATE, self, 1L) == -1 && errno == EINVAL);
    const long page = syscall(SYS_mmap, 0L, 1L, PROT_READ, MAP_PRIVATE, self, 0L);
    MUST(page != -1 && memcmp((void *)page, "\177ELF", 4) == 0);
    MUST(!prctl(PR_SET_NAME, "host"));
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

#define FILTER(...)                                                                                \
    {                                                                                              \
        sizeof(struct sock_filter[]){__VA_ARGS__} / sizeof(struct sock_filter),                    \
            (struct sock_filter[])                                                                 \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define END(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)

/* Leaves only what it takes to fork, to wait, to print and to exit. */
static struct sock_fprog tight =
    FILTER(LOAD(nr), ALLOW(clone), ALLOW(set_robust_list), ALLOW(wait4), ALLOW(write),
           ALLOW(exit_group), END(KILL_PROCESS));

static void install(const char *how, const struct sock_fprog *filter)
{
    MUST(!setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
    /* Each way shows libc just one of the two steps. */
    if (strcmp(how, "-raw") == 0) {
        MUST(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
        MUST(!without_libc(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, (long)filter));
        return;
    }
    MUST(!without_libc(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0));
    if (strcmp(how, "-syscall") == 0)
        MUST(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, filter));
    else if (strcmp(how, "-syscall-prctl") == 0)
        MUST(!syscall(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter));
    else
        MUST(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter));
}

/* "NUMBER" kills for that system call alone, "NUMBER:errno" fails it, and "NUMBER:arg" kills unless
 * its first argument is 77. */
static void ban(const char *what)
{
    char *how;
    const unsigned number = (unsigned)strtoul(what, &how, 10);
    const unsigned result =
        strcmp(how, ":errno") == 0 ? SECCOMP_RET_ERRNO | EPERM : SECCOMP_RET_KILL_PROCESS;
    const struct sock_fprog filter =
        FILTER(LOAD(arch), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 0, 5), LOAD(nr),
               BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 4),
               BPF_STMT(BPF_JMP | BPF_JA, strcmp(how, ":arg") == 0 ? 0 : 2), LOAD(args[0]),
               BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 77, 1, 0), BPF_STMT(BPF_RET | BPF_K, result),
               END(ALLOW));
    install("", &filter);
}

/* What libraries do to learn whether there is seccomp, and a filter that the kernel turns down. */
static void probe_seccomp(void)
{
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) == -1 && errno == EFAULT);
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, 9) == -1 && errno == EFAULT);
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, (void *)8}) == -1);
    MUST(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) == -1 && errno == EFAULT);
    MUST(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) == -1 && errno == EINVAL);
}

static void spawn_nothing(void)
{
    pid_t child; /* it shares our memory, and ends by _exit */
    MUST(posix_spawn(&child, "/no/such/program", NULL, NULL, (char *[]){"", NULL}, NULL) == ENOENT);
}

static int confine_self(void *unused)
{
    install("", &tight);
    _exit(unused != NULL);
}

static void confine_in_vfork(void)
{
    static _Alignas(16) char stack[1 << 16];
    MUST(clone(confine_self, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL) > 0);
}

static void leave(int number)
{
    (void)number;
    _exit(0);
}

/* Prints each open descriptor past the standard three. */
static void list_descriptors(void)
{
    for (int fd = STDERR_FILENO + 1; fd < DESCRIPTORS; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("%d\n", fd);
}

/* The file "data" takes every descriptor from 2 up. */
static void reuse(void)
{
    const int data = open("data", O_WRONLY | O_CREAT | O_APPEND, 0666);
    MUST(data >= 0 && write(data, "DATA", 4) == 4);
    for (int fd = STDERR_FILENO; fd < DESCRIPTORS; fd++)
        dup2(data, fd);
}

/* As daemon() does, and the child goes on once the parent is gone. */
static void detach(void)
{
    const pid_t parent = getpid();
    if (fork())
        _exit(0);
    while (getppid() == parent)
        usleep(1000);
}

static void crowd(void)
{
    for (int i = 0; i < CROWD; i++) {
        if (!fork()) {
            add();
            _exit(0);
        }
        MUST(wait(NULL) > 0);
    }
}

static int starts_child(char **step)
{
    return IS("fork") || IS("clone");
}

static char **wait_and_skip(char **step)
{
    int status;
    MUST(wait(&status) > 0);
    if (status)
        printf("child ended with %d\n", status & 0x7f ? -(status & 0x7f) : status >> 8);
    for (int depth = 1; depth;) {
        step++;
        depth += starts_child(step) - IS("join");
    }
    return step;
}

static void act(char **step)
{
    if (IS("load"))
        load();
    else if (IS("add"))
        add();
    else if (IS("print"))
        printf("printed\n"); /* stays in the buffer until after the destructors */
    else if (strncmp(*step, "seccomp", strlen("seccomp")) == 0)
        install(*step + strlen("seccomp"), &tight);
    else if (strncmp(*step, "ban=", strlen("ban=")) == 0)
        ban(*step + strlen("ban="));
    else if (IS("probe"))
        probe_seccomp();
    else if (IS("bad-filter"))
        MUST(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, -1, &tight) == -1 && errno == EINVAL);
    else if (IS("no-new-privs"))
        MUST(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    else if (IS("spawn"))
        spawn_nothing();
    else if (IS("vfork-seccomp"))
        confine_in_vfork();
    else if (IS("handler"))
        MUST(signal(SIGUSR1, leave) != SIG_ERR && !raise(SIGUSR1));
    else if (IS("descriptors"))
        list_descriptors();
    else if (IS("ask-report"))
        MUST(!setenv("SHIM_REPORT", "report", 1));
    else if (IS("syscall"))
        use_syscall();
    else if (IS("thread"))
        MUST(!pthread_create(&(pthread_t){0}, NULL, idle, NULL));
    else if (IS("getpid"))
        syscall(SYS_getpid);
    else if (IS("nobody"))
        MUST(!setgid(NOBODY) && !setuid(NOBODY));
    else if (IS("chroot"))
        MUST(!chroot("jail") && !chdir("/"));
    else if (IS("chdir"))
        MUST(!chdir("/"));
    else if (IS("rlimit"))
        MUST(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){16, 16}));
    else if (IS("close"))
        for (int fd = STDERR_FILENO; fd < DESCRIPTORS; fd++)
            close(fd);
    else if (IS("reuse"))
        reuse();
    else if (IS("unlink"))
        MUST(!unlink("report"));
    else if (IS("daemon"))
        detach();
    else if (IS("crowd"))
        crowd();
    else if (IS("kill"))
        raise(SIGKILL);
    else if (IS("exec"))
        MUST(!execv("/proc/self/exe", step));
    else
        _exit(IS("_exit") ? 0 : 8);
}

int main(int argc, char **argv)
{
    (void)argc;
    for (char **step = argv + 1; *step && !IS("join"); step++)
        if (!starts_child(step))
            act(step);
        else if (IS("fork") ? fork() : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))
            step = wait_and_skip(step);
    return 0;
}
