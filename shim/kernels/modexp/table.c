/* Which kernel exponentiates where. */
#include "modexp.h"

const struct modexp_kernel *const modexp_kernels[] = {&modexp_ifma, &modexp_avx512, NULL};

const struct modexp_kernel *modexp_kernel_auto(unsigned features)
{
    const struct modexp_kernel *const *kernel = modexp_kernels;
    while (*kernel && ((*kernel)->needs & ~features))
        kernel++;
    return *kernel;
}
