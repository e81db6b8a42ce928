#include "libcrypto/prologue.h"

#include <string.h>

int within_reach(const void *from, const void *to)
{
    const intptr_t limit = INT32_MAX - (1 << 16);
    intptr_t distance = (intptr_t)to - (intptr_t)from;
    return distance > -limit && distance < limit;
}

static int32_t read_displacement(const uint8_t *at)
{
    int32_t displacement;
    memcpy(&displacement, at, sizeof displacement);
    return displacement;
}

/* ThreadSanitizer takes a library's code for read-only, and faults on a write to it. */
#define WRITES_CODE __attribute__((no_sanitize_thread))

/* A displacement that ends its instruction. */
WRITES_CODE static uint8_t *emit_displacement(uint8_t *at, const void *target)
{
    int32_t displacement = (int32_t)((intptr_t)target - (intptr_t)(at + 4));
    memcpy(at, &displacement, sizeof displacement);
    return at + 4;
}

WRITES_CODE uint8_t *emit_jump(uint8_t *at, const void *target)
{
    *at = 0xe9;
    return emit_displacement(at + 1, target);
}

/* The length of a ModRM operand; 0 if it is relative to the instruction pointer. */
static size_t operand_length(const uint8_t *modrm)
{
    unsigned mode = modrm[0] >> 6, base = modrm[0] & 7;
    if (mode == 3)
        return 1;
    if (mode == 0 && base == 5)
        return 0;
    size_t length = base == 4 ? 2 : 1;
    if (mode == 2 || (mode == 0 && base == 4 && (modrm[1] & 7) == 5))
        return length + 4;
    return length + mode;
}

/* The length of an instruction that means the same at any address; 0 for any other. */
static size_t plain_length(const uint8_t *code)
{
    const uint8_t *at = code;
    if (*at == 0x64) /* %fs: the stack protector's canary */
        at++;
    int wide = (*at & 0xf8) == 0x48;
    if ((*at & 0xf0) == 0x40) /* REX */
        at++;
    uint8_t opcode = *at++;
    size_t head = at - code, immediate = 0;

    if ((opcode & 0xf8) == 0x50 || opcode == 0x90) /* push, nop */
        return head;
    if ((opcode & 0xf8) == 0xb8) /* mov $constant */
        return head + (wide ? 8 : 4);
    if (opcode == 0x83) /* arithmetic with a constant */
        immediate = 1;
    else if (opcode == 0x81 || opcode == 0xc7)
        immediate = 4;
    else if (!(opcode < 0x40 && (opcode & 0x05) == 0x01) &&        /* add, sub, xor, cmp... */
             opcode != 0x63 && opcode != 0x85 &&                   /* movslq, test */
             opcode != 0x89 && opcode != 0x8b && opcode != 0x8d && /* mov, lea */
             !(opcode == 0xff && (*at & 0x38) == 0x20))            /* indirect jmp */
        return 0;
    size_t operand = operand_length(at);
    return operand ? head + operand + immediate : 0;
}

int prologue_move(uint8_t *out, const uint8_t *code)
{
    const uint8_t *start = code;
    while (code < start + JUMP_LENGTH) {
        int is_short = (code[0] & 0xf0) == 0x70;
        if (is_short || (code[0] == 0x0f && (code[1] & 0xf0) == 0x80)) { /* conditional jump */
            const uint8_t *end = code + (is_short ? 2 : 6);
            const uint8_t *target =
                end + (is_short ? (int8_t)code[1] : read_displacement(code + 2));
            if (target >= start && target < start + JUMP_LENGTH)
                return 0;
            out[0] = 0x0f;
            out[1] = 0x80 | (code[is_short ? 0 : 1] & 0x0f);
            out = emit_displacement(out + 2, target);
            code = end;
            continue;
        }
        size_t length = plain_length(code);
        if (!length)
            return 0;
        memcpy(out, code, length);
        out += length;
        code += length;
    }
    emit_jump(out, code);
    return 1;
}
