#include "libcrypto/code.h"

#include <string.h>

#include "compiler.h"

enum { PAGE = 4096, SEEN_ROOM = 512, MOST_SEEN = 448, MOST_PENDING = 128 };

/* Where an instruction may start, so that all of it can be read. */
struct text {
    uintptr_t start, size;
};

static struct text text_around(const struct object *object, const void *code)
{
    const Elf64_Phdr *segment = object_segment_at(object, PT_LOAD, code);
    if (!segment || (segment->p_flags & (PF_R | PF_X)) != (PF_R | PF_X))
        return (struct text){0};
    const uintptr_t start = object->base + segment->p_vaddr, end = start + segment->p_memsz;
    const uintptr_t last = ((end + PAGE - 1) & -(uintptr_t)PAGE) - 2 * (size_t)LONGEST_INSTRUCTION;
    return (struct text){start, last <= start ? 0 : (end < last ? end : last) - start};
}

static int decode_in(struct text text, struct instruction *out, const uint8_t *code)
{
    if ((uintptr_t)code - text.start >= text.size)
        return 0;
    instruction_decode(out, code);
    return out->flow != FLOW_UNKNOWN;
}

static enum walk why_not_decoded(struct text text, const uint8_t *code)
{
    const int is_inside = (uintptr_t)code - text.start < text.size;
    return is_inside && *code == BREAKPOINT ? WALK_BREAKPOINT : WALK_INCOMPLETE;
}

struct place {
    uint32_t offset; /* in the text, plus 1 */
    struct path path;
};

struct walker {
    struct place seen[SEEN_ROOM], pending[MOST_PENDING];
    size_t seen_count, pending_count;
    struct text text;
    enum walk outcome;
};

static void fall_short(struct walker *walker, enum walk why)
{
    if (walker->outcome != WALK_BREAKPOINT)
        walker->outcome = why;
}

/* Has the path taken next, unless it would show nothing new. */
static void follow(struct walker *walker, const uint8_t *code, struct path path)
{
    const uintptr_t offset = (uintptr_t)code - walker->text.start;
    const struct place place = {(uint32_t)offset + 1, path};
    size_t slot = (place.offset * 0x9e3779b9 >> 16) % SEEN_ROOM;
    for (; walker->seen[slot].offset; slot = (slot + 1) % SEEN_ROOM)
        if (walker->seen[slot].offset == offset + 1 &&
            !(walker->seen[slot].path.state & ~path.state))
            return;
    if (offset >= walker->text.size || walker->seen_count == MOST_SEEN ||
        walker->pending_count == MOST_PENDING) {
        fall_short(walker, WALK_INCOMPLETE);
        return;
    }
    walker->seen_count++;
    walker->seen[slot] = walker->pending[walker->pending_count++] = place;
}

/* Goes on to the next change of flow. Returns whether the visitor found something. */
static int walk_block(struct walker *walker, struct place place, code_visitor *visit, void *data)
{
    struct instruction next = {.end = (const uint8_t *)(walker->text.start + place.offset - 1)};
    enum step step;
    do {
        const uint8_t *code = next.end;
        if (!decode_in(walker->text, &next, code)) {
            fall_short(walker, why_not_decoded(walker->text, code));
            return 0;
        }
        step = visit(&next, &place.path, data);
        if (step == STEP_FOUND || step == STEP_BACK)
            return step == STEP_FOUND;
    } while (next.flow == FLOW_ON || next.flow == FLOW_CALL_POINTER ||
             (next.flow == FLOW_CALL && step == STEP_ON));

    if (next.flow == FLOW_BRANCH || next.flow == FLOW_JUMP)
        follow(walker, next.target, place.path);
    if (next.flow == FLOW_BRANCH || next.flow == FLOW_CALL)
        follow(walker, next.end, place.path);
    if (next.flow == FLOW_CALL)
        follow(walker, next.target, (struct path){place.path.state, place.path.depth + 1});
    return 0;
}

enum walk code_walk(const struct object *object, const void *start, uint16_t state,
                    code_visitor *visit, void *data)
{
    struct walker walker;
    memset(walker.seen, 0, sizeof walker.seen);
    walker.seen_count = walker.pending_count = 0;
    walker.text = text_around(object, start);
    walker.outcome = WALK_COMPLETE;
    follow(&walker, start, (struct path){state, 0});
    while (walker.pending_count)
        if (walk_block(&walker, walker.pending[--walker.pending_count], visit, data))
            return WALK_FOUND;
    return walker.outcome;
}

enum walk code_scan(const struct object *object, const char *name, code_visitor *visit, void *data)
{
    const Elf64_Sym *symbol = object_symbol(object, name);
    if (!symbol || !symbol->st_size)
        return WALK_INCOMPLETE;
    const uint8_t *code = (const uint8_t *)(object->base + symbol->st_value);
    const struct text text = text_around(object, code);
    struct instruction next;
    struct path path = {0};
    for (const uint8_t *end = code + symbol->st_size; code < end; code = next.end) {
        if (!decode_in(text, &next, code))
            return why_not_decoded(text, code);
        if (visit(&next, &path, data) == STEP_FOUND)
            return WALK_FOUND;
    }
    return WALK_COMPLETE;
}

/* The word that a call or jump through the library's data reads, or NULL. */
static const void *const *slot_of(const struct object *object, const struct instruction *next)
{
    const int is_pointer = next->flow == FLOW_CALL_POINTER || next->flow == FLOW_JUMP_POINTER;
    return is_pointer && (uintptr_t)next->target % sizeof(void *) == 0 &&
                   object_segment_at(object, PT_LOAD, next->target)
               ? (const void *const *)next->target
               : NULL;
}

static const void *const *slot_of_stub(const struct object *object, const uint8_t *code)
{
    enum { ENDBR = 0x11e };
    const struct text text = text_around(object, code);
    struct instruction next;
    if (!decode_in(text, &next, code) ||
        (next.opcode == ENDBR && !decode_in(text, &next, next.end)))
        return NULL;
    return next.flow == FLOW_JUMP_POINTER ? slot_of(object, &next) : NULL;
}

int code_is_stub(const struct object *object, const void *code)
{
    return slot_of_stub(object, code) != NULL;
}

struct callees {
    const void *list[64];
    size_t count;
    const uint8_t *start, *end; /* of the caller */
};

static int is_among(const void *function, const void *const *functions, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (functions[i] == function)
            return 1;
    return 0;
}

static enum step note_callee(const struct instruction *next, struct path *path, void *data)
{
    struct callees *callees = data;
    (void)path;
    if ((next->flow != FLOW_CALL && next->flow != FLOW_JUMP) ||
        (next->target >= callees->start && next->target < callees->end) ||
        is_among(next->target, callees->list, callees->count))
        return STEP_ON;
    if (callees->count == SHIM_COUNT_OF(callees->list))
        return STEP_FOUND;
    callees->list[callees->count++] = next->target;
    return STEP_ON;
}

static int list_callees(const struct object *object, const char *name, struct callees *callees)
{
    const Elf64_Sym *symbol = object_symbol(object, name);
    if (!symbol)
        return 0;
    callees->count = 0;
    callees->start = (const uint8_t *)(object->base + symbol->st_value);
    callees->end = callees->start + symbol->st_size;
    return code_scan(object, name, note_callee, callees) == WALK_COMPLETE;
}

static int is_named(const struct object *object, const void *function, const char *const *names,
                    size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (object_function(object, names[i]) == function)
            return 1;
    return 0;
}

void *code_common_callee(const struct object *object, const char *const *callers,
                         size_t caller_count, const char *const *excluded, size_t excluded_count)
{
    struct callees common, others;
    if (!list_callees(object, callers[0], &common))
        return NULL;
    for (size_t caller = 1; caller < caller_count; caller++) {
        if (!list_callees(object, callers[caller], &others))
            return NULL;
        size_t kept = 0;
        for (size_t i = 0; i < common.count; i++)
            if (is_among(common.list[i], others.list, others.count))
                common.list[kept++] = common.list[i];
        common.count = kept;
    }
    const void *found = NULL;
    for (size_t i = 0; i < common.count; i++) {
        if (code_is_stub(object, common.list[i]) ||
            is_named(object, common.list[i], excluded, excluded_count))
            continue;
        if (found)
            return NULL;
        found = common.list[i];
    }
    return (void *)found;
}

struct search {
    const struct object *object;
    const void *callee;
    struct callees *others; /* if not NULL, collects the functions that are called instead */
};

static enum step seek_callee(const struct instruction *next, struct path *path, void *data)
{
    const struct search *search = data;
    const void *const *slot = next->flow == FLOW_CALL ? slot_of_stub(search->object, next->target)
                                                      : slot_of(search->object, next);
    if (slot ? *slot == search->callee : next->flow != FLOW_ON && next->target == search->callee)
        return STEP_FOUND;
    if (search->others && next->flow == FLOW_CALL && !slot)
        note_callee(next, path, search->others);
    return STEP_ON;
}

int code_reaches(const struct object *object, const void *function, const void *callee)
{
    struct callees others = {0};
    struct search search = {object, callee, &others};
    int found = callee && code_walk(object, function, 0, seek_callee, &search) == WALK_FOUND;
    search.others = NULL;
    for (size_t i = 0; !found && i < others.count; i++)
        found = code_walk(object, others.list[i], 0, seek_callee, &search) == WALK_FOUND;
    return found;
}

struct descent {
    struct code_memory *memory;
    const void *chain[16]; /* the function at each depth */
    size_t depth;
};

static int is_remembered(const struct code_memory *memory, const void *function)
{
    return is_among(function, memory->functions, memory->count);
}

/* A jump through a register may be a switch, whose cases the compiler does know. */
static enum step seek_unknown(const struct instruction *next, struct path *path, void *data)
{
    struct descent *descent = data;
    if (next->flow == FLOW_ON)
        return STEP_ON;
    descent->depth = path->depth;
    if (next->flow == FLOW_CALL_POINTER || (next->flow == FLOW_JUMP_POINTER && next->target) ||
        (next->flow != FLOW_BRANCH && is_remembered(descent->memory, next->target)))
        return STEP_FOUND;
    if (next->flow != FLOW_CALL || path->depth + 1U == SHIM_COUNT_OF(descent->chain))
        return STEP_ON;
    descent->chain[path->depth + 1] = next->target;
    return STEP_INTO;
}

/* Straight on to a jump through a pointer that only the arguments can have led to. */
static enum step seek_forwarding(const struct instruction *next, struct path *path, void *unused)
{
    (void)path, (void)unused;
    if (next->flow == FLOW_JUMP_POINTER)
        return STEP_FOUND;
    return next->flow == FLOW_ON && !next->target ? STEP_ON : STEP_BACK;
}

enum walk code_find_unknown_call(const struct object *object, const void *function,
                                 struct code_memory *memory)
{
    if (is_remembered(memory, function))
        return WALK_FOUND;
    struct descent descent = {memory, {function}, 0};
    const enum walk outcome = code_walk(object, function, 0, seek_unknown, &descent);
    if (outcome != WALK_FOUND)
        return code_walk(object, function, 0, seek_forwarding, NULL) == WALK_FOUND ? WALK_FOUND
                                                                                   : outcome;
    for (size_t i = 0; i <= descent.depth && memory->count < SHIM_COUNT_OF(memory->functions); i++)
        memory->functions[memory->count++] = descent.chain[i];
    return WALK_FOUND;
}
