#include "families.h"

#include <string.h>

#include "kernels/addsub/addsub.h"
#include "kernels/inverse/inverse.h"
#include "kernels/modexp/modexp.h"

#define KERNEL_AT(NAME, family, ...)                                                               \
    static struct kernel_id family##_at(size_t row)                                                \
    {                                                                                              \
        const struct family##_kernel *kernel = family##_kernels[row];                              \
        return kernel ? (struct kernel_id){kernel->name, kernel->needs} : (struct kernel_id){0};   \
    }
FAMILIES(KERNEL_AT)

#define ROW(NAME, name, ...) {#name, name##_at},
static const struct {
    const char *name;
    struct kernel_id (*kernel_at)(size_t row);
} families[FAMILY_COUNT] = {FAMILIES(ROW)};

const char *family_name(enum family family)
{
    return families[family].name;
}

struct kernel_id family_kernel(enum family family, size_t row)
{
    return families[family].kernel_at(row);
}

int family_row(enum family family, const char *name)
{
    for (int row = 0; family_kernel(family, row).name; row++)
        if (strcmp(family_kernel(family, row).name, name) == 0)
            return row;
    return -1;
}
