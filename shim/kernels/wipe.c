#include "wipe.h"

#include <string.h>

#include "cpu.h"

#define XMM_0_TO_15                                                                                \
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",       \
        "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"

/* No instruction here is a wide one, which would lower some CPUs' clocks. */
static __attribute__((target("avx512vl"), noinline)) void wipe_avx512_registers(void)
{
    __asm__ volatile(".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
                     "vpxord %%xmm\\n, %%xmm\\n, %%xmm\\n\n"
                     ".endr\n"
                     ".irp n,0,1,2,3,4,5,6,7\n"
                     "kxorw %%k\\n, %%k\\n, %%k\\n\n"
                     ".endr" ::
                         : "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23",
                           "xmm24", "xmm25", "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31",
                           "k0", "k1", "k2", "k3", "k4", "k5", "k6", "k7");
}

/* All that the CPU has, whichever the kernel: libc's memcpy and libcrypto choose their own. */
static void wipe_vector_registers(void)
{
    const unsigned features = cpu_features();
    if (features & (CPU_AVX512 | CPU_IFMA))
        wipe_avx512_registers();
    if (features & (CPU_AVX2 | CPU_FMA))
        __asm__ volatile("vzeroall" ::: XMM_0_TO_15);
    else /* AVX code has zeroed the upper halves as it returned */
        __asm__ volatile(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
                         "pxor %%xmm\\n, %%xmm\\n\n"
                         ".endr" ::
                             : XMM_0_TO_15);
}

/* The registers come first, since a lazily bound call would save them on the stack. */
void wipe_registers_and_scratch(void *scratch, size_t bytes)
{
    wipe_general_registers(0);
    wipe_vector_registers();
    if (scratch)
        explicit_bzero(scratch, bytes);
}

/* In C, a frame's padding would keep part of what was there. `rep stos` is slow to start. */
__asm__(".pushsection .text\n"
        ".globl wipe_stack\n"
        ".hidden wipe_stack\n"
        ".type wipe_stack, @function\n"
        "wipe_stack:\n"
        ".cfi_startproc\n"
        "    mov %rsp, %rdx\n"
        ".cfi_def_cfa_register %rdx\n"
        "    sub %rdi, %rsp\n"
        "    pxor %xmm0, %xmm0\n"
        "    lea -8(%rdx), %rax\n" /* which the ABI aligns */
        "    movq %xmm0, (%rax)\n"
        "1:  movups %xmm0, -16(%rax)\n"
        "    movups %xmm0, -32(%rax)\n"
        "    sub $32, %rax\n"
        "    cmp %rsp, %rax\n"
        "    ja 1b\n"
        "    mov %rdx, %rsp\n"
        ".cfi_def_cfa_register %rsp\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".size wipe_stack, . - wipe_stack\n"
        ".popsection\n");
