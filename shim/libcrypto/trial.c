#include "libcrypto/trial.h"

#include <setjmp.h>
#include <string.h>

#include "libcrypto/redirect.h"

typedef void any_function(void *, void *, void *, void *, void *);

struct run {
    struct trial *trial;
    any_function *caller;
    jmp_buf end;
};

/* Its caller may have counted on a leaf, and left the stack unaligned. */
__attribute__((force_align_arg_pointer)) static void stop(void *a, void *b, void *c, void *d,
                                                          void *e)
{
    struct run *run = redirect_context;
    memcpy(run->trial->received, (void *[]){a, b, c, d, e}, sizeof run->trial->received);
    run->trial->stack_low = (uintptr_t)__builtin_frame_address(0);
    longjmp(run->end, 1);
}

static void call(void *data)
{
    struct run *run = data;
    void *const *given = run->trial->given;
    run->trial->stack_high = (uintptr_t)__builtin_frame_address(0);
    if (!setjmp(run->end))
        run->caller(given[0], given[1], given[2], given[3], given[4]);
}

const char *trial_run(const struct libcrypto *lib, struct trial *trial)
{
    struct run run = {.trial = trial, .caller = libcrypto_function(lib, trial->caller)};
    const struct redirect watch = {trial->callee, stop, NULL, CONTEXT_THREAD, &run};
    memset(trial->received, 0, sizeof trial->received);
    return run.caller ? redirect_during(lib, &watch, call)
                      : "it lacks an export that the shim needs";
}
