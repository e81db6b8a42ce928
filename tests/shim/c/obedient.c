/*
 * Usage: obedient LIBCRYPTO KEY. A stand-in for a service: it takes an order from each line of its
 * input, and answers with the number of the process that carried it out.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(call) ((call) ? (void)0 : (perror(#call), _exit(9)))
#define IS(name) (strcmp(order, name) == 0)

#ifdef WITHOUT_LOADER
#define dlopen(name, flags) ((void)(name), NULL)
#endif

static char **arguments;
static void *library, *key;

static void load(void)
{
    if (!library)
        MUST(library = dlopen(arguments[1], RTLD_NOW));
}

static void *sign_once(void *unused)
{
    int (*sign)(int, const void *, void *, void *, int) = dlsym(library, "RSA_private_encrypt");
    unsigned char signature[256];
    MUST(sign(4, "text", signature, key, 1) == sizeof signature);
    return unused;
}

static void sign(long times)
{
    load();
    if (!key) {
        void *(*read_key)(FILE *, void *, void *, void *) =
            dlsym(library, "PEM_read_RSAPrivateKey");
        FILE *file = fopen(arguments[2], "r");
        MUST(file && (key = read_key(file, NULL, NULL, NULL)) && !fclose(file));
    }
    while (times--)
        sign_once(NULL);
}

static void sign_in_threads(long count)
{
    sign(0);
    for (pthread_t pair[2]; count > 0; count -= 2) {
        for (int i = 0; i < 2; i++)
            MUST(!pthread_create(&pair[i], NULL, sign_once, NULL));
        for (int i = 0; i < 2; i++)
            MUST(!pthread_join(pair[i], NULL));
    }
}

static void answer(void)
{
    dprintf(STDOUT_FILENO, "%d\n", getpid());
}

static _Noreturn void answer_and_stay(void)
{
    answer();
    for (;;)
        pause();
}

/* Workers that come and go for ever, half of them by way of exec. */
static _Noreturn void churn(void)
{
    answer();
    for (int round = 0;; round++) {
        if (!fork()) {
            if (round % 2)
                execl(arguments[0], arguments[0], "", "", "go", NULL);
            sign(1);
            _exit(0);
        }
        MUST(round < 3 || wait(NULL) > 0);
    }
}

static void *outlive_main(void *main_thread)
{
    pthread_join(*(pthread_t *)main_thread, NULL);
    answer_and_stay();
}

static _Noreturn void end_main_thread(void)
{
    static pthread_t main_thread, other;
    main_thread = pthread_self();
    MUST(!pthread_create(&other, NULL, outlive_main, &main_thread));
    pthread_exit(NULL);
}

/* Returns whether this process is the one to answer. */
static int obey(const char *order, const char *detail)
{
    const long number = strtol(detail, NULL, 10);
    if (IS("load"))
        load();
    else if (IS("open"))
        MUST(dlopen(detail, RTLD_NOW));
    else if (IS("sign"))
        sign(number);
    else if (IS("threads"))
        sign_in_threads(number);
    else if (IS("churn"))
        churn();
    else if (IS("behead"))
        end_main_thread();
    else if (IS("reap"))
        MUST(wait(NULL) > 0);
    else if (IS("undumpable"))
        MUST(!prctl(PR_SET_DUMPABLE, 0));
    else if (IS("exec"))
        execl(arguments[0], arguments[0], arguments[1], arguments[2], "answer", NULL);
    else if (IS("worker") && !fork())
        sign(number), answer_and_stay();
    else if (IS("stock-worker") && !fork())
        execle(arguments[0], arguments[0], "", "", "stay", NULL, (char *[]){NULL});
    return !strstr(order, "worker");
}

int main(int argc, char **argv)
{
    arguments = argv;
    if (argc > 3 && strcmp(argv[3], "go") == 0)
        return 0;
    if (argc > 3)
        strcmp(argv[3], "stay") == 0 ? answer_and_stay() : answer();
    for (char line[4096]; fgets(line, sizeof line, stdin);) {
        char *detail = line;
        const char *order = strsep(&detail, " \n");
        if (obey(order, strsep(&detail, "\n")))
            answer();
    }
    return 0;
}
