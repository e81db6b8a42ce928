/* Reads a library's machine code. It needs neither unwind tables nor the compiler's word. */
#ifndef SHIM_LIBCRYPTO_CODE_H
#define SHIM_LIBCRYPTO_CODE_H

#include "libcrypto/instruction.h"
#include "libcrypto/object.h"

enum step {
    STEP_ON,    /* along every branch, and over a call */
    STEP_INTO,  /* the same, but into a direct call first */
    STEP_BACK,  /* no further on this path */
    STEP_FOUND, /* no further at all */
};

enum walk {
    WALK_FOUND,
    WALK_COMPLETE,   /* every path was followed to its end */
    WALK_INCOMPLETE, /* one had an unknown instruction or left the library, or there were too many
                      */
    WALK_BREAKPOINT, /* one ran into a debugger's breakpoint */
};

struct path {
    uint16_t state; /* bits for the visitor to change */
    uint16_t depth; /* how many calls it has stepped into */
};

typedef enum step code_visitor(const struct instruction *, struct path *, void *data);

/*
 * Visits the instructions that can follow `start`, depth first. A jump table ends a path. So does
 * a place that another path has passed with none but bits that this one has too.
 */
enum walk code_walk(const struct object *object, const void *start, uint16_t state,
                    code_visitor *visit, void *data);

/* Visits an export's own instructions in order, until one is found. */
enum walk code_scan(const struct object *object, const char *name, code_visitor *visit, void *data);

/* Whether the code is a stub of the PLT, or any other jump through the library's data. */
int code_is_stub(const struct object *object, const void *code);

/*
 * The one function that all these exports call or jump to directly, those named in `excluded`
 * aside; NULL if there are none or several. That says nothing of its arguments: see trial.h.
 */
void *code_common_callee(const struct object *object, const char *const *callers,
                         size_t caller_count, const char *const *excluded, size_t excluded_count);

/* Whether the function, or one that it calls, calls `callee`: directly, or by a bound stub. */
int code_reaches(const struct object *object, const void *function, const void *callee);

/* Functions that an earlier search found to lead to unknown code. It starts with a count of 0. */
struct code_memory {
    size_t count;
    const void *functions[48];
};

/*
 * Looks for a call through the PLT or a pointer, in the function or below it. No compiler can know
 * what such a call does, so it has assumed no more of this function than the ABI says: callers
 * align the stack for it, and keep nothing in the registers that it may overwrite.
 */
enum walk code_find_unknown_call(const struct object *object, const void *function,
                                 struct code_memory *memory);

#endif
