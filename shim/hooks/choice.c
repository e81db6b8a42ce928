#include "hooks/choice.h"

#include <stdlib.h>

#include "hooks/ia32cap.h"
#include "kernels/cpu.h"
#include "options.h"

/* Of several that are missing, the first is named. The last row stands for any other. */
static const struct absence {
    unsigned features;
    const char *lacking, *hidden;
} absences[] = {
#define ROW(features, who, name)                                                                   \
    {                                                                                              \
        features, who " lacks " name, "OPENSSL_ia32cap hides " name                                \
    }
    ROW(CPU_AVX512, "this CPU or operating system", "AVX-512"),
    ROW(CPU_IFMA, "this CPU", "AVX-512 IFMA"),
    ROW(CPU_AVX2, "this CPU or operating system", "AVX2"),
    ROW(CPU_FMA, "this CPU or operating system", "FMA"),
    ROW(CPU_AVX_IFMA, "this CPU or operating system", "AVX-IFMA"),
    ROW(CPU_BMI2, "this CPU", "BMI2"),
    ROW(CPU_SSE42, "this CPU", "SSE4.2"),
    ROW(~0u, "this CPU", "its instructions"),
#undef ROW
};

/* `missing` is not empty. */
static const struct absence *absence_of(unsigned missing)
{
    const struct absence *absence = absences;
    while (!(absence->features & missing))
        absence++;
    return absence;
}

const char *choice_obstacle(struct kernel_id kernel)
{
    const unsigned missing = kernel.needs & ~cpu_features();
    return missing ? absence_of(missing)->lacking : NULL;
}

int choice_forced(enum family family)
{
    const enum option option = option_of(family);
    const int row = family_row(family, option_value(option));
    const char *obstacle = row < 0 ? NULL : choice_obstacle(family_kernel(family, row));
    if (obstacle)
        option_refuse(option, "this CPU can't run that kernel: %s; set it to on, or to off",
                      obstacle);
    return row;
}

unsigned choice_features(const struct libcrypto *lib)
{
    return cpu_features() & ia32cap_allows(getenv("OPENSSL_ia32cap"), lib->version_num);
}

const char *choice_why_none(enum family family, unsigned features, unsigned unmasked)
{
    if (unmasked & ~features)
        return absence_of(unmasked & ~features)->hidden;
    /* If none runs, the last row asks for the least. */
    const char *obstacle = NULL;
    for (size_t row = 0; family_kernel(family, row).name; row++) {
        obstacle = choice_obstacle(family_kernel(family, row));
        if (!obstacle)
            return "no kernel is known to beat libcrypto on this CPU";
    }
    return obstacle;
}
