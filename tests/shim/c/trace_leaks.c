/* One planted leak of each kind, and some lookalikes that are none: `trace_leaks NAME`. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

#include "trace.h"

/* Assembly, so that no compiler mends a leak. The secret, 0 or 1, is in rdi; a table is at rsi. */
#define PLANT(name, code) __asm__(".text; .globl " #name "; " #name ": " code "; ret")

PLANT(balanced_branch, "test %edi, %edi; jz 1f; nop; ret; 1: nop");
PLANT(jump_table, "lea 1f(%rip), %rax; add %rdi, %rax; jmp *%rax; 1: ret");
PLANT(repeat_count, "lea 1(%rdi), %rcx; mov %rsi, %rdi; rep lodsb");
PLANT(load_index, "movzbl (%rsi,%rdi), %eax");
PLANT(store_base, "lea (%rsi,%rdi,8), %r9; movq $0, (%r9)");
PLANT(prefetch, "prefetcht0 (%rsi,%rdi,8)");
PLANT(bit_offset, "shl $6, %edi; bt %edi, (%rsi)");
PLANT(stack_depth, "sub %rdi, %rsp; push %rax; pop %rax; add %rdi, %rsp");
PLANT(divisor, "inc %edi; mov $9, %eax; xor %edx, %edx; div %edi");
PLANT(mask_register, "kmovw %edi, %k3; vmovdqu64 (%rsi), %zmm0{%k3}");
PLANT(mask_vector, "neg %rdi; vmovq %rdi, %xmm0; vpermq $0x15, %ymm0, %ymm9;"
                   "vpmaskmovq %ymm1, %ymm9, (%rsi)");
PLANT(gather, "vmovq %rdi, %xmm1; vpcmpeqd %ymm2, %ymm2, %ymm2;"
              "vpgatherqq %ymm2, (%rsi,%ymm1,8), %ymm0");
PLANT(arithmetic, "lea (%rsi,%rdi,8), %rax; nopl (%rax); test %edi, %edi; cmovz (%rsi), %rax");
PLANT(blend, "kmovw %edi, %k3; vmovdqu64 %zmm1, %zmm0{%k3}");

int main(int argc, char **argv)
{
    static uint64_t table[8];
    void (*plant)(uint64_t, uint64_t *) = argc == 2 ? dlsym(RTLD_DEFAULT, argv[1]) : NULL;
    if (!plant)
        return EXIT_FAILURE;
    trace_case("%s", argv[1]);
    for (uint64_t secret = 0; secret < 2; secret++)
        TRACE(plant(secret, table));
    return EXIT_SUCCESS;
}
