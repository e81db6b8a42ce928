/* The SHIM_* variables. */
#ifndef SHIM_OPTIONS_H
#define SHIM_OPTIONS_H

#include "families.h"

/* In the order of reading: SHIM_FAST sets the defaults of those after it. */
#define FAMILY_OPTION(NAME, ...) OPTION_##NAME,
enum option { OPTION_FAST, OPTION_BLINDING, FAMILIES(FAMILY_OPTION) OPTION_COUNT };

/* Reads every variable, and ends the process on a bad value. */
void options_read(void);

/* The option's value in its canonical spelling, such as "off". */
const char *option_value(enum option option);

/* Whether the option has this canonical value. */
int option_is(enum option option, const char *value);

/* Whether its own variable gave the value, and neither a default nor SHIM_FAST. */
int option_given(enum option option);

/* The option that chooses among the family's kernels. */
enum option option_of(enum family family);

/* Ends the process with status 2 and "VARIABLE=value: " followed by the cause. */
_Noreturn void option_refuse(enum option option, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Whether SHIM_REPORT asks for one at this moment. It needs no options_read. */
int option_report_is_set(void);

/* "stderr", a path without surrounding spaces, or NULL. */
const char *option_report(void);

#endif
