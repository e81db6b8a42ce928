/* Text from outside, such as a path, as JSON. */
#ifndef SHIM_REPORT_JSON_H
#define SHIM_REPORT_JSON_H

#include <stdio.h>

/* Writes "key":"value", or "key":null. A byte that is not UTF-8 is taken for Latin-1. */
void json_string(FILE *out, const char *key, const char *value);

#endif
