/* Calls each namesake and prints its answer. With BY_DLSYM it takes them from the global scope. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#include "namesake.h"

#ifdef BY_DLSYM
#define FUNCTION(name) ((namesake *)dlsym(RTLD_DEFAULT, #name))
#else
#define FUNCTION(name) name
#endif

#define PAIR(i) ((long)(i) << 40) + (i), (i) + 0.5
#define USE(name)                                                                                  \
    errno = EDOM;                                                                                  \
    answer = FUNCTION(name)(lanes, PAIR(1), PAIR(2), PAIR(3), PAIR(4), PAIR(5), PAIR(6), PAIR(7),  \
                            PAIR(8));                                                              \
    printf("owner=%ld %lx %a %d\n", answer.owner, answer.integers, answer.reals, errno);

int plugin_work(void)
{
    vector lanes = {0};
    struct answer answer;
    for (int i = 0; i < LANES; i++)
        lanes[i] = i + 2;
    EACH_NAME(USE)
    return 0;
}
