#include "families.h"

#include <string.h>

#include "kernels/addsub/addsub.h"
#include "kernels/inverse/inverse.h"
#include "kernels/modexp/modexp.h"

#define ID_OF(kernel)                                                                              \
    ((kernel) ? (struct kernel_id){(kernel)->name, (kernel)->needs} : (struct kernel_id){NULL, 0})

const char *family_name(enum family family)
{
    static const char *const names[FAMILY_COUNT] = {"addsub", "inverse", "modexp"};
    return names[family];
}

struct kernel_id family_kernel(enum family family, size_t row)
{
    return family == FAMILY_ADDSUB    ? ID_OF(addsub_kernels[row])
           : family == FAMILY_INVERSE ? ID_OF(inverse_kernels[row])
                                      : ID_OF(modexp_kernels[row]);
}

int family_row(enum family family, const char *name)
{
    for (int row = 0; family_kernel(family, row).name; row++)
        if (strcmp(family_kernel(family, row).name, name) == 0)
            return row;
    return -1;
}
