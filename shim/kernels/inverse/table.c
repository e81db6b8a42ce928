/* Which kernel inverts where. */
#include "../cpu.h"
#include "inverse.h"

const struct inverse_kernel *const inverse_kernels[] = {&inverse_avx2, &inverse_scalar, NULL};

const struct inverse_kernel *inverse_kernel_auto(unsigned features)
{
    /* On Skylake-SP vector multiplies slow the signatures that follow by more than they save. */
    if (features & CPU_SKYLAKE_SERVER)
        return &inverse_scalar;
    const struct inverse_kernel *const *kernel = inverse_kernels;
    while (kernel[1] && ((*kernel)->needs & ~features))
        kernel++;
    return *kernel;
}
