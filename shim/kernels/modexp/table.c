/* Which kernel exponentiates where. */
#include "modexp.h"

const struct modexp_kernel *const modexp_kernels[] = {&modexp_ifma, &modexp_avx512, &modexp_avx2,
                                                      NULL};

const struct modexp_kernel *modexp_kernel_auto(unsigned features)
{
    const size_t rsa_2048_half = 16;
    const struct modexp_kernel *const *kernel = modexp_kernels;
    while (*kernel && (((*kernel)->needs & ~features) ||
                       !(*kernel)->wins(MODEXP_PAIR, rsa_2048_half, features)))
        kernel++;
    return *kernel;
}
