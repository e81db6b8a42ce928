/* The families of kernels. Options, discovery, the report and the checkers loop over this list. */
#ifndef SHIM_FAMILIES_H
#define SHIM_FAMILIES_H

#include <stddef.h>

/*
 * X(NAME, name, the value that turns it on, whether that is the default).
 *
 * A row gives the variable SHIM_NAME and the report's `name`. It does not link without the table
 * name_kernels[], under kernels/name/, and the functions of hooks/family.h, under hooks/name/.
 */
#define FAMILIES(X)                                                                                \
    X(ADDSUB, addsub, "auto", 1)                                                                   \
    X(INVERSE, inverse, "on", 0)                                                                   \
    X(MODEXP, modexp, "auto", 0)

#define FAMILY_CONSTANT(NAME, ...) FAMILY_##NAME,
enum family { FAMILIES(FAMILY_CONSTANT) FAMILY_COUNT };

struct kernel_id {
    const char *name;
    unsigned needs; /* a set of enum cpu_feature */
};

const char *family_name(enum family family);

/* That row of the family's table. The row after the last has no name. */
struct kernel_id family_kernel(enum family family, size_t row);

/* The row of the kernel with this name, or -1. */
int family_row(enum family family, const char *name);

#endif
