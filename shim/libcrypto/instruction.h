/* Decodes one x86-64 instruction, far enough to step over it, follow it or move it. */
#ifndef SHIM_LIBCRYPTO_INSTRUCTION_H
#define SHIM_LIBCRYPTO_INSTRUCTION_H

#include <stddef.h>
#include <stdint.h>

enum { LONGEST_INSTRUCTION = 15, BREAKPOINT = 0xcc };

enum flow {
    FLOW_UNKNOWN, /* not decoded: nothing else of it is valid */
    FLOW_ON,
    FLOW_END, /* ret, ud2 */
    FLOW_BRANCH,
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_JUMP_POINTER,
    FLOW_CALL_POINTER,
};

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, NO_REGISTER = 16 };

struct instruction {
    const uint8_t *start, *end;
    const uint8_t *target;   /* of a direct branch, or an operand relative to %rip; else NULL */
    const uint8_t *distance; /* the field that gives `target`, if it has 32 bits */
    enum flow flow;
    unsigned opcode; /* 0x100 more after 0f, 0x200 after 0f 38, 0x300 after 0f 3a */
    int32_t offset;  /* of its operand in memory */
    uint8_t wide;    /* REX.W */
    uint8_t reg, rm; /* ModRM's registers; one that the opcode names is `rm` */
    uint8_t base, index;
};

/* Reads no byte past the end of a valid instruction. */
void instruction_decode(struct instruction *out, const uint8_t *code);

#endif
