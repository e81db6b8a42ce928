#include "libcrypto/code.h"

#include <string.h>

enum { CALL_REL32 = 0xe8, JUMP_REL32 = 0xe9, MAX_CALLEES = 128 };

/* .eh_frame_hdr in the one encoding that linkers write: offsets from its start, sorted. */
struct unwind_index {
    uint8_t version, frame_encoding, count_encoding, table_encoding;
    int32_t frame;
    uint32_t count;
    struct {
        int32_t function, record;
    } table[];
};

/* The start of a frame description entry. */
struct unwind_record {
    uint32_t size, common;
    int32_t function; /* relative to this field */
    uint32_t length;
};

size_t code_length(const struct object *object, const void *function)
{
    const Elf64_Phdr *segment = object_segment(object, PT_GNU_EH_FRAME);
    if (!segment)
        return 0;
    const struct unwind_index *index = (const void *)(object->base + segment->p_vaddr);
    if (index->version != 1 || index->frame_encoding != 0x1b || index->count_encoding != 0x03 ||
        index->table_encoding != 0x3b)
        return 0;

    intptr_t wanted = (intptr_t)function - (intptr_t)index;
    size_t low = 0, high = index->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (index->table[middle].function < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == index->count || index->table[low].function != wanted)
        return 0;
    const struct unwind_record *record =
        (const void *)((const char *)index + index->table[low].record);
    int understood = (intptr_t)&record->function + record->function == (intptr_t)function;
    return understood ? record->length : 0;
}

/* A PLT section has an unwind record too, which makes its first stub look like a function. */
static int is_plt_stub(const uint8_t *code)
{
    if (memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0) /* endbr64 */
        code += 4;
    if (*code == 0xf2) /* bnd */
        code++;
    return code[0] == 0xff && code[1] == 0x25;
}

size_t code_callees(const struct object *object, const void *function, void **callees,
                    size_t capacity)
{
    const uint8_t *code = function;
    size_t length = code_length(object, function), found = 0;
    void *seen[MAX_CALLEES];
    for (size_t at = 0; at + 5 <= length && found < MAX_CALLEES; at++) {
        if (code[at] != CALL_REL32 && code[at] != JUMP_REL32)
            continue;
        int32_t distance;
        memcpy(&distance, code + at + 1, sizeof distance);
        void *target = (void *)((intptr_t)(code + at + 5) + distance);
        size_t place = 0;
        while (place < found && seen[place] != target)
            place++;
        if (place < found || !code_length(object, target) || is_plt_stub(target))
            continue;
        if (found < capacity)
            callees[found] = target;
        seen[found++] = target;
    }
    return found;
}
