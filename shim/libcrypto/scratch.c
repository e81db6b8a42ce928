#include "libcrypto/scratch.h"

#define BIT(reg) (1U << (reg))

enum {
    SCRATCH = BIT(RCX) | BIT(RDX) | BIT(RSI) | BIT(RDI) | BIT(R8) | BIT(R9) | BIT(R10) | BIT(R11)
};

struct access {
    unsigned reads, writes; /* a register that is changed is only read */
};

static int within(unsigned opcode, unsigned first, unsigned last)
{
    return opcode >= first && opcode <= last;
}

/* The registers that an instruction names as operands, apart from those in an address. */
static struct access operands(const struct instruction *next)
{
    const unsigned op = next->opcode, reg = BIT(next->reg), rm = BIT(next->rm);
    const unsigned arithmetic = op & ~2U;
    if (reg == rm && (arithmetic == 0x19 || arithmetic == 0x29 || arithmetic == 0x31))
        return (struct access){0, reg}; /* sbb, sub or xor with itself */
    if ((op < 0x40 && (op & 7) < 4) || within(op, 0x84, 0x87) || within(op, 0x140, 0x14f) ||
        op == 0x1af) /* arithmetic, test, xchg, cmov, imul */
        return (struct access){reg | rm, 0};
    if (op == 0x88 || op == 0x89) /* mov to rm */
        return (struct access){reg, rm};
    if (op == 0x63 || op == 0x69 || op == 0x6b || within(op, 0x8a, 0x8d) ||
        within(op, 0x1b6, 0x1b8) || within(op, 0x1bc, 0x1bf)) /* mov to reg, lea, imul, counts */
        return (struct access){rm, reg};
    if (within(op, 0x58, 0x5f) || within(op, 0xb0, 0xbf) || op == 0xc6 || op == 0xc7 ||
        within(op, 0x190, 0x19f)) /* pop, mov a constant, setcc */
        return (struct access){0, rm};
    if (op == 0xd2 || op == 0xd3) /* shift by %cl */
        return (struct access){rm | BIT(RCX), 0};
    if (within(op, 0x50, 0x57) || within(op, 0x80, 0x83) || within(op, 0x91, 0x97) ||
        within(op, 0xc0, 0xc1) || within(op, 0xd0, 0xd1) || within(op, 0xf6, 0xf7) ||
        within(op, 0xfe, 0xff) || op == 0x16e) /* push, xchg, those of one operand, movq to %xmm */
        return (struct access){rm, 0};
    if (within(op, 0xa4, 0xa7) || within(op, 0xaa, 0xaf)) /* strings */
        return (struct access){BIT(RCX) | BIT(RDI) | (op < 0xa8 ? BIT(RSI) : 0), 0};
    return (struct access){0};
}

/* Steps over an instruction. Stores which registers it reads that the path has not written. */
static enum step track(const struct instruction *next, uint16_t *written, unsigned *stale)
{
    enum { LONG_NOP = 0x11f };
    const struct access access = operands(next);
    const unsigned reads = access.reads | BIT(next->base) | BIT(next->index);
    *stale = next->opcode == LONG_NOP ? 0 : reads & SCRATCH & ~*written;
    *written |= access.writes & SCRATCH & ~*stale;
    return next->flow == FLOW_CALL || next->flow == FLOW_CALL_POINTER ? STEP_BACK : STEP_ON;
}

struct search {
    const struct object *object;
    const void *after_call, *suspect;
};

/* Here the path with more written is the one to keep, so the state is what is not. */
static enum step seek_fresh_read(const struct instruction *next, struct path *path, void *data)
{
    const struct search *search = data;
    uint16_t written = ~path->state;
    unsigned stale;
    const enum step step = track(next, &written, &stale);
    path->state = ~written;
    return next->start == search->suspect && !stale ? STEP_FOUND : step;
}

/* clang leaves a register unset on a path that can't be taken, so one path proves nothing. */
static enum step seek_stale_read(const struct instruction *next, struct path *path, void *data)
{
    struct search *search = data;
    unsigned stale;
    const enum step step = track(next, &path->state, &stale);
    search->suspect = next->start;
    return stale && code_walk(search->object, search->after_call, SCRATCH, seek_fresh_read,
                              search) != WALK_FOUND
               ? STEP_FOUND
               : step;
}

enum walk scratch_find_stale_read(const struct object *object, const void *after_call)
{
    struct search search = {object, after_call, NULL};
    return code_walk(object, after_call, 0, seek_stale_read, &search);
}
