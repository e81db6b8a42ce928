/* Moves a function's first instructions elsewhere, so that a jump can take their place. */
#ifndef SHIM_LIBCRYPTO_PROLOGUE_H
#define SHIM_LIBCRYPTO_PROLOGUE_H

#include <stddef.h>
#include <stdint.h>

enum {
    JUMP_LENGTH = 5,
    PROLOGUE_ROOM = 48, /* four bytes of short branches, one long instruction, and a jump */
};

/* Whether a 32-bit displacement at `from` reaches `to`, with a margin. */
int within_reach(const void *from, const void *to);

/* Writes `jmp target` at `at`, which must be within reach. Returns its end. */
uint8_t *emit_jump(uint8_t *at, const void *target);

/*
 * Writes to `out` code that does what the first JUMP_LENGTH or more bytes at `code` do and then
 * goes on in the original. Returns NULL, or the first instruction that it can't move or that ends
 * the function too soon.
 */
const uint8_t *prologue_move(uint8_t *out, const uint8_t *code);

/* Writes JUMP_LENGTH saved bytes back over a jump. */
void prologue_restore(uint8_t *code, const uint8_t *saved);

#endif
