/* The three tables of kernels, as one list. Options, the report and the checkers learn from it. */
#ifndef SHIM_FAMILIES_H
#define SHIM_FAMILIES_H

#include <stddef.h>

enum family { FAMILY_ADDSUB, FAMILY_INVERSE, FAMILY_MODEXP, FAMILY_COUNT };

struct kernel_id {
    const char *name;
    unsigned needs; /* a set of enum cpu_feature */
};

/* "addsub", "inverse" or "modexp". */
const char *family_name(enum family family);

/* That row of the family's table. The row after the last has no name. */
struct kernel_id family_kernel(enum family family, size_t row);

/* The row of the kernel with this name, or -1. */
int family_row(enum family family, const char *name);

#endif
