/* A library that is no libcrypto. Its answers carry OWNER. With INDIRECT they are ifuncs. */
#include <stdarg.h>

#include "namesake.h"

#ifndef OWNER
#define OWNER 1
#endif

#ifdef INDIRECT
#define PUBLISH(name) namesake name __attribute__((ifunc("choose_" #name)));
#else
#define PUBLISH(name) namesake name __attribute__((alias("own_" #name)));
#endif

#define DEFINE(name)                                                                               \
    static struct answer own_##name(vector lanes, ...)                                             \
    {                                                                                              \
        struct answer answer = {OWNER, #name[4], 0};                                               \
        va_list rest;                                                                              \
        va_start(rest, lanes);                                                                     \
        for (int i = 0; i < 8; i++) {                                                              \
            answer.integers = 3 * answer.integers + va_arg(rest, long);                            \
            answer.reals = 3 * answer.reals + va_arg(rest, double) * lanes[i % LANES];             \
        }                                                                                          \
        va_end(rest);                                                                              \
        return answer;                                                                             \
    }                                                                                              \
    __attribute__((used)) static namesake *choose_##name(void)                                     \
    {                                                                                              \
        return own_##name;                                                                         \
    }                                                                                              \
    PUBLISH(name)
EACH_NAME(DEFINE)
