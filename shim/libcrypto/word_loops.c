#include "libcrypto/word_loops.h"

#include <string.h>

#include "compiler.h"
#include "libcrypto/bignum.h"
#include "libcrypto/scratch.h"
#include "libcrypto/trial.h"

enum { LONGEST_LOOP = 256, ADC = 0x13, SBB = 0x1b };

static const char *const callers[] = {"BN_uadd", "BN_usub"};
static const char merged[] = "link-time optimisation has merged its word loops with their callers";
static const char unrecognised[] = "its word loops were not recognised";

static int is_carry_step(const struct instruction *next, int subtract)
{
    return next->wide && next->opcode == (subtract ? SBB : ADC) && next->base != NO_REGISTER;
}

struct shape {
    const uint8_t *start;
    int subtract, carries;
};

static enum step seek_misfit(const struct instruction *next, struct path *path, void *data)
{
    struct shape *shape = data;
    (void)path;
    shape->carries |= is_carry_step(next, shape->subtract);
    const int stays = next->start >= shape->start && next->end <= shape->start + LONGEST_LOOP;
    const int leaves = next->flow == FLOW_CALL || next->flow == FLOW_CALL_POINTER ||
                       next->flow == FLOW_JUMP_POINTER;
    return stays && !leaves ? STEP_ON : STEP_FOUND;
}

/* A short function that calls nothing and holds a 64-bit adc (or sbb) from memory. */
static int looks_like_loop(const struct object *object, const uint8_t *code, int subtract)
{
    struct shape shape = {code, subtract, 0};
    return code_walk(object, code, 0, seek_misfit, &shape) == WALK_COMPLETE && shape.carries;
}

/* What BN_uadd's or BN_usub's own code says. */
struct survey {
    const struct object *object;
    int subtract;
    const uint8_t *loop;
    int fitted; /* its compiler saw into other source files */
};

/*
 * The loops call nothing, so a compiler that saw them may have kept values in the registers that
 * they spare, in any of their many callers. One that could see them shows it here: it has inlined
 * the loop, or bn_wexpand's look at `dmax`, or it reads such a register after the call.
 */
static enum step survey_caller(const struct instruction *next, struct path *path, void *data)
{
    struct survey *survey = data;
    (void)path;
    const int reads_dmax = next->opcode != 0x8d && next->opcode != 0x11f && /* lea, nop */
                           next->base != RSP && next->offset == offsetof(BIGNUM, dmax);
    survey->fitted |= reads_dmax || is_carry_step(next, survey->subtract);
    if (next->flow != FLOW_CALL || !looks_like_loop(survey->object, next->target, survey->subtract))
        return STEP_ON;
    if (survey->loop && survey->loop != next->target)
        return STEP_FOUND;
    survey->loop = next->target;
    const enum walk stale = scratch_find_stale_read(survey->object, next->end);
    survey->fitted |= stale == WALK_FOUND;
    return stale == WALK_COMPLETE ? STEP_ON : STEP_FOUND;
}

static const char *check_arguments(const struct libcrypto *lib, word_loop *loop, int subtract)
{
    uint64_t limbs[3][6] = {{0}, {1, 1, 1, 1, 1}, {1, 1, 1}};
    BIGNUM r = {limbs[0], 0, 6, 0, BN_FLG_STATIC_DATA}, a = {limbs[1], 5, 6, 0, BN_FLG_STATIC_DATA},
           b = {limbs[2], 3, 6, 0, BN_FLG_STATIC_DATA};
    struct trial trial = {.caller = callers[subtract], .given = {&r, &a, &b}, .callee = loop};
    const char *failure = trial_run(lib, &trial);
    void *const *got = trial.received;
    if (failure)
        return failure;
    return got[0] == r.d && got[1] == a.d && got[2] == b.d && (int)(intptr_t)got[3] == b.top
               ? NULL
               : unrecognised;
}

/*
 * Every prefix of operands whose carry starts, runs on, and dies; and nothing written beyond. Not
 * the empty one, for which the test may have been split off.
 */
static int gives_known_answers(word_loop *loop, int subtract)
{
    enum { LIMBS = 6 };
    static const uint64_t a[LIMBS] = {UINT64_MAX, 0, 5, 1, UINT64_MAX, 7};
    static const uint64_t b[LIMBS] = {1, UINT64_MAX, 5, 2, UINT64_MAX, 3};
    uint64_t expected[LIMBS + 1] = {0}, carry = 0;
    for (int n = 0; n < LIMBS; n++) {
        unsigned __int128 x = a[n], wide = subtract ? x - b[n] - carry : x + b[n] + carry;
        uint64_t r[LIMBS + 1] = {0};
        expected[n] = (uint64_t)wide;
        carry = (uint64_t)(wide >> 64) & 1;
        if (loop(r, a, b, n + 1) != carry || memcmp(r, expected, sizeof r) != 0)
            return 0;
    }
    return 1;
}

const char *word_loops_find(struct libcrypto *lib, word_loop *loops[2])
{
    if (lib->unpatchable)
        return lib->unpatchable;
    for (int subtract = 0; subtract <= 1; subtract++) {
        struct survey survey = {.object = &lib->object, .subtract = subtract};
        const enum walk outcome =
            code_scan(&lib->object, callers[subtract], survey_caller, &survey);
        lib->link_time_optimised |= survey.fitted;
        if (survey.fitted || outcome != WALK_COMPLETE || !survey.loop)
            return lib->link_time_optimised ? merged : unrecognised;
        loops[subtract] = (word_loop *)survey.loop;
    }
    for (int subtract = 0; subtract <= 1; subtract++) {
        const char *failure = check_arguments(lib, loops[subtract], subtract);
        if (failure || !gives_known_answers(loops[subtract], subtract))
            return failure ? failure : unrecognised;
    }
    lib->link_time_optimised = 0;
    return NULL;
}
