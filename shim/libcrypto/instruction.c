#include "libcrypto/instruction.h"

#include <string.h>

#include "compiler.h"

/*
 * What follows each opcode, sixteen to a row.
 *
 *   .  nothing       b  a byte      z  4 bytes, or 2 after 66    q  as z, or 8 with REX.W
 *   m  ModRM         B  m and b     Z  m and z                   g  m, and more by its reg field
 *   j  short branch  l  long branch k  short jump   K  long jump   c  call   e  ends the flow
 *   p  a prefix      r  REX         v  VEX or EVEX  1 2 3  that map's opcode   x  not known
 */
static const char forms[] = "mmmmbzxxmmmmbzx1"
                            "mmmmbzxxmmmmbzxx"
                            "mmmmbzpxmmmmbzpx"
                            "mmmmbzpxmmmmbzpx"
                            "rrrrrrrrrrrrrrrr"
                            "................"
                            "xxvmppppzZbBxxxx"
                            "jjjjjjjjjjjjjjjj"
                            "BZxBmmmmmmmmmmmx"
                            "..........x....."
                            "xxxx....bz......"
                            "bbbbbbbbqqqqqqqq"
                            "BBxevvBZx.xxxxxx"
                            "mmmmxxx.mmmmmmmm"
                            "xxxxxxxxcKxkxxxx"
                            "pxppe.gg......mg"
                            /* after 0f */
                            "mmmmx.xxxxxexmxx"
                            "mmmmmmmmmmmmmmmm"
                            "xxxxxxxxmmmmmmmm"
                            "x.xxxxxx2x3xxxxx"
                            "mmmmmmmmmmmmmmmm"
                            "mmmmmmmmmmmmmmmm"
                            "mmmmmmmmmmmmmmmm"
                            "BBBBmmm.xxmmmmmm"
                            "llllllllllllllll"
                            "mmmmmmmmmmmmmmmm"
                            "xx.mBmxxxxxmBmmm"
                            "mmmmmmmmmxBmmmmm"
                            "mmBmBBBm........"
                            "mmmmmmmmmmmmmmmm"
                            "mmmmmmmmmmmmmmmm"
                            "mmmmmmmmmmmmmmmx";
_Static_assert(sizeof forms == 2 * 256 + 1, "two whole maps");

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, MOST_PREFIXES = 8 };

static int32_t read_32(const uint8_t *at)
{
    int32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

/* Returns the end of the operand. */
SHIM_INLINE const uint8_t *read_modrm(struct instruction *out, const uint8_t *at, unsigned rex)
{
    const unsigned modrm = *at++, mode = modrm >> 6, high = rex & REX_B ? 8 : 0;
    unsigned base = modrm & 7;
    out->reg = (modrm >> 3 & 7) | (rex & REX_R ? 8 : 0);
    if (mode == 3) {
        out->rm = base | high;
        return at;
    }
    if (base == RSP) {
        const unsigned index = (*at >> 3 & 7) | (rex & REX_X ? 8 : 0);
        out->index = index == RSP ? NO_REGISTER : index;
        base = *at++ & 7;
    } else if (mode == 0 && base == RBP) {
        out->distance = at;
    }
    if (mode == 0 && base == RBP)
        return at + 4;
    out->base = base | high;
    out->offset = mode == 2 ? read_32(at) : mode == 1 ? (int8_t)*at : 0;
    return at + (mode == 2 ? 4 : mode);
}

/* After the first byte of VEX or EVEX. Returns where the opcode is. */
static const uint8_t *read_vex(const uint8_t *at, unsigned *map, unsigned *rex)
{
    const int is_short = at[-1] == 0xc5, is_evex = at[-1] == 0x62;
    *rex = (*at >> 5 ^ 7) & (is_short ? REX_R : REX_R | REX_X | REX_B);
    *map = is_short ? 1 : *at & (is_evex ? 7 : 31);
    return at + (is_short ? 1 : is_evex ? 3 : 2);
}

static char form_in(unsigned map, unsigned opcode)
{
    return (char)(map < 2 ? forms[map << 8 | opcode] : map == 2 ? 'm' : map == 3 ? 'B' : 'x');
}

/* test has a constant, and ff holds the indirect calls and jumps. */
static const uint8_t *finish_group(struct instruction *out, const uint8_t *at, size_t constant)
{
    const unsigned member = out->reg & 7;
    if (out->opcode != 0xff)
        return at + (member >= 2 ? 0 : out->opcode == 0xf6 ? 1 : constant);
    if (member >= 2 && member != 6)
        out->flow = member == 2   ? FLOW_CALL_POINTER
                    : member == 4 ? FLOW_JUMP_POINTER
                                  : FLOW_UNKNOWN;
    return at;
}

void instruction_decode(struct instruction *out, const uint8_t *code)
{
    *out = (struct instruction){.start = code,
                                .flow = FLOW_ON,
                                .reg = NO_REGISTER,
                                .rm = NO_REGISTER,
                                .base = NO_REGISTER,
                                .index = NO_REGISTER};
    const uint8_t *at = code;
    unsigned rex = 0, map = 0;
    size_t constant = 4;
    for (; forms[*at] == 'p' && at < code + MOST_PREFIXES; at++)
        if (*at == 0x66)
            constant = 2;
    if (forms[*at] == 'r')
        rex = *at++;
    if (rex & REX_W) {
        out->wide = 1;
        constant = 4;
    }
    char form = forms[*at++];
    if (form == 'v') {
        at = read_vex(at, &map, &rex);
        form = form_in(map, *at++);
    }
    while (form >= '1' && form <= '3') {
        map = form - '0';
        form = form_in(map, *at++);
    }
    out->opcode = map << 8 | at[-1];

    switch (form) {
    case '.':
    case 'b':
    case 'z':
    case 'q':
        out->rm = (at[-1] & 7) | (rex & REX_B ? 8 : 0);
        at += form == '.' ? 0 : form == 'b' ? 1 : form == 'q' && out->wide ? 8 : constant;
        break;
    case 'm':
    case 'B':
    case 'Z':
        at = read_modrm(out, at, rex) + (form == 'm' ? 0 : form == 'B' ? 1 : constant);
        break;
    case 'g':
        at = finish_group(out, read_modrm(out, at, rex), constant);
        break;
    case 'j':
    case 'k':
        out->flow = form == 'j' ? FLOW_BRANCH : FLOW_JUMP;
        out->target = at + 1 + (int8_t)*at;
        at++;
        break;
    case 'l':
    case 'K':
    case 'c':
        out->flow = form == 'l' ? FLOW_BRANCH : form == 'K' ? FLOW_JUMP : FLOW_CALL;
        out->distance = at;
        at += 4;
        break;
    default:
        out->flow = form == 'e' ? FLOW_END : FLOW_UNKNOWN;
    }
    out->end = at;
    if (at > code + LONGEST_INSTRUCTION)
        out->flow = FLOW_UNKNOWN;
    else if (out->distance)
        out->target = (const uint8_t *)((intptr_t)at + read_32(out->distance));
}
