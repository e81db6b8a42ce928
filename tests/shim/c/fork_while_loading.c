/*
 * Usage: fork_while_loading LIBRARY OTHER
 *
 * Forks while a second thread is inside the shim, on its way through dlopen(LIBRARY), and has the
 * child load OTHER. Build with -rdynamic: that thread waits where the shim reads its variables.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static sem_t inside, forked;
static int armed; /* the shim reads a variable before main too */

char *secure_getenv(const char *name)
{
    (void)name;
    if (armed) {
        armed = 0;
        sem_post(&inside);
        sem_wait(&forked);
    }
    return NULL;
}

static void *load(void *library)
{
    return dlopen(library, RTLD_NOW);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc != 3)
        return 3;
    alarm(120);
    sem_init(&inside, 0, 0);
    sem_init(&forked, 0, 0);
    armed = 1;
    pthread_create(&thread, NULL, load, argv[1]);
    sem_wait(&inside);

    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        _exit(load(argv[2]) ? 0 : 3);
    }
    sem_post(&forked);
    int status = -1;
    waitpid(child, &status, 0);
    pthread_join(thread, NULL);
    puts(status == 0 ? "loaded" : "stuck");
    return 0;
}
