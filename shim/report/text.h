/* A report's text. It takes no memory and no lock, since _exit may come from a signal handler. */
#ifndef SHIM_REPORT_TEXT_H
#define SHIM_REPORT_TEXT_H

#include <stddef.h>
#include <time.h>

/* Room for every library's path at its longest. */
struct text {
    size_t length;
    char bytes[256 * 1024];
};

void text_add(struct text *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds "key":"value", or "key":null. A byte that is not UTF-8 is taken for Latin-1. */
void json_string(struct text *out, const char *key, const char *value);

/* As ISO 8601, in UTC. */
void text_add_time(struct text *out, time_t seconds);

#endif
