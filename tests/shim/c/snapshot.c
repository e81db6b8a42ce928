#include "snapshot.h"

#include <stddef.h>
#include <string.h>

/* Words of an XSAVE area. */
enum { MXCSR_AT = 3, XMM_AT = 20, XMM_WORDS = 32, HEADER_AT = 64, HEADER_WORDS = 8 };
enum { IN_REGISTERS = 6, ON_STACK = SNAPSHOT_ARGUMENTS - IN_REGISTERS };

/* At one address for every call, so that two snapshots can be compared. */
__attribute__((used)) static struct snapshot live;
__attribute__((used)) static void *callee, *own_stack;
_Static_assert(offsetof(struct snapshot, general) == 2688, "the assembler needs a numeral");

/* Takes the arguments, and the stack that the last ones are on. 0xe6 is the vectors and masks. */
void snapshot_switch(const uintptr_t *arguments, uint64_t *stack);
__asm__(".pushsection .text\n"
        "snapshot_switch:\n"
        ".irp r, rbx, rbp, r12, r13, r14, r15\n"
        "    push %\\r\n"
        "    mov $0, %\\r\n"
        ".endr\n"
        "    mov %rsp, own_stack(%rip)\n"
        "    mov %rsi, %rsp\n"
        "    mov $0xe6, %eax\n"
        "    xor %edx, %edx\n"
        "    xrstor live(%rip)\n"
        "    mov %rdi, %rax\n"
        ".irp r, rdi, rsi, rdx, rcx, r8, r9\n"
        "    mov (%rax), %\\r\n"
        "    add $8, %rax\n"
        ".endr\n"
        ".irp r, rax, r10, r11\n"
        "    mov $0, %\\r\n"
        ".endr\n"
        "    call *callee(%rip)\n"
        "    lea live + 2688(%rip), %rax\n"
        ".irp r, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
        "    mov %\\r, (%rax)\n"
        "    add $8, %rax\n"
        ".endr\n"
        "    mov $0xe6, %eax\n"
        "    xor %edx, %edx\n"
        "    xsave live(%rip)\n"
        "    mov own_stack(%rip), %rsp\n"
        ".irp r, r15, r14, r13, r12, rbp, rbx\n"
        "    pop %\\r\n"
        ".endr\n"
        "    ret\n"
        ".popsection\n");

void snapshot_call(struct snapshot *after, void *function,
                   const uintptr_t arguments[SNAPSHOT_ARGUMENTS], const uint64_t *held)
{
    const uint64_t default_mxcsr = 0x1f80, has_xmm = 2;
    memset(&live, 0, sizeof live);
    live.vectors[MXCSR_AT] = default_mxcsr;
    if (held) {
        live.vectors[HEADER_AT] = has_xmm;
        memcpy(live.vectors + XMM_AT, held, XMM_WORDS * sizeof *held);
    }
    uint64_t *top = live.stack + SNAPSHOT_STACK_WORDS - ON_STACK;
    memcpy(top, arguments + IN_REGISTERS, ON_STACK * sizeof *top);
    callee = function;
    snapshot_switch(arguments, top);
    memset(live.vectors, 0, XMM_AT * sizeof *live.vectors);
    memset(live.vectors + HEADER_AT, 0, HEADER_WORDS * sizeof *live.vectors);
    *after = live;
}
