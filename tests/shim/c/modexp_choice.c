/* modexp_choice FEATURES: the kernel that auto takes, and for each job the shortest length that it
 * serves in limbs, or 0. */
#include "kernels/modexp/modexp.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    const unsigned features = (unsigned)strtoul(argv[argc - 1], NULL, 10);
    const struct modexp_kernel *kernel = modexp_kernel_auto(features);
    printf("%s", kernel ? kernel->name : "off");
    for (enum modexp_job job = 0; kernel && job < MODEXP_JOBS; job++) {
        size_t shortest = 0;
        for (size_t limbs = MODEXP_MAX_LIMBS; limbs > 0; limbs--)
            if (modexp_takes(kernel, job, limbs) && kernel->wins(job, limbs, features))
                shortest = limbs;
        printf(" %zu", shortest);
    }
    return 0;
}
