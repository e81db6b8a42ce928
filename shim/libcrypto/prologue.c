#include "libcrypto/prologue.h"

#include <string.h>

#include "libcrypto/instruction.h"

int within_reach(const void *from, const void *to)
{
    const intptr_t limit = INT32_MAX - (1 << 16);
    intptr_t distance = (intptr_t)to - (intptr_t)from;
    return distance > -limit && distance < limit;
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

const uint8_t *prologue_move(uint8_t *out, const uint8_t *code)
{
    const uint8_t *const start = code, *const covered = code + JUMP_LENGTH;
    for (struct instruction next; code < covered; code = next.end) {
        instruction_decode(&next, code);
        const int is_direct = next.flow == FLOW_BRANCH || next.flow == FLOW_JUMP;
        const int is_last =
            next.flow == FLOW_END || next.flow == FLOW_JUMP || next.flow == FLOW_JUMP_POINTER;
        if (next.flow == FLOW_UNKNOWN || (is_last && next.end < covered) ||
            (is_direct && next.target >= start && next.target < covered))
            return code;
        if (next.flow == FLOW_BRANCH) {
            out[0] = 0x0f;
            out[1] = 0x80 | (next.opcode & 0x0f);
            out = emit_displacement(out + 2, next.target);
        } else if (next.flow == FLOW_JUMP) {
            out = emit_jump(out, next.target);
        } else {
            memcpy(out, code, next.end - code);
            if (next.distance) /* a constant may follow it */
                emit_displacement(out + (next.distance - code),
                                  next.target - (next.end - (next.distance + 4)));
            out += next.end - code;
        }
    }
    emit_jump(out, code);
    return NULL;
}

WRITES_CODE void prologue_restore(uint8_t *code, const uint8_t *saved)
{
    for (int i = 0; i < JUMP_LENGTH; i++)
        ((volatile uint8_t *)code)[i] = saved[i]; /* not memcpy, which the sanitizer intercepts */
}
