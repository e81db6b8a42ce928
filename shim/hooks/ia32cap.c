#include "hooks/ia32cap.h"

#include <stdbool.h>
#include <string.h>

#include "kernels/cpu.h"

/*
 * The variable's words that matter to us, low half first: EDX and ECX of leaf 1; EBX and ECX of
 * leaf 7; and from 3.5, EDX of leaf 7 and EAX of its sub-leaf 1.
 */
enum { WORDS = 3 };
#define VERSION_3_5 0x30500000ul
#define FXSR (UINT64_C(1) << 24)
#define AVX (UINT64_C(1) << 60)

static unsigned digit_of(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    c |= 'a' - 'A';
    return c >= 'a' && c <= 'f' ? (unsigned)(c - 'a' + 10) : 16;
}

/* Unlike strtoull, libcrypto takes no space and no sign, and wraps round. */
static uint64_t number_at(const char *text)
{
    const bool hexadecimal = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
    const unsigned base = hexadecimal ? 16 : text[0] == '0' ? 8 : 10;
    uint64_t value = 0;
    for (text += hexadecimal ? 2 : 0; digit_of(*text) < base; text++)
        value = value * base + digit_of(*text);
    return value;
}

static void apply(uint64_t words[WORDS], const char *text, bool keeps_empty_words)
{
    /* After a first word that is a number, libcrypto never asks the CPU. */
    const uint64_t asked = *text == '~' || *text == ':' ? UINT64_MAX : 0;
    for (int i = 0; i < WORDS; i++) {
        if (*text == '~')
            words[i] = asked & ~number_at(text + 1);
        else if (*text == ':' && (i == 0 || keeps_empty_words))
            words[i] = asked;
        else
            words[i] = number_at(text);
        text += strcspn(text, ":");
        text += *text == ':';
    }
    if (asked && !(words[0] & FXSR))
        words[0] &= ~AVX;
}

unsigned ia32cap_allows(const char *setting, unsigned long version)
{
    uint64_t words[WORDS] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    if (setting)
        apply(words, setting, version >= VERSION_3_5);
    const struct cpu_words allowed = {
        .leaf_1_ecx = (uint32_t)(words[0] >> 32),
        .leaf_7_ebx = (uint32_t)words[1],
        .leaf_7_1_eax = version >= VERSION_3_5 ? (uint32_t)(words[2] >> 32) : 0,
        .saved_state = UINT32_MAX,
    };
    return cpu_decode(&allowed) | ~CPU_INSTRUCTIONS;
}
